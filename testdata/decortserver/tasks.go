package decortserver

import (
	"fmt"
	"net/http"
	"strconv"
)

type task struct {
	id        string
	cluster   int
	polled    bool
	completed bool
	failure   string
}

func (s *Server) newTask(cluster int) *task {
	t := &task{id: fmt.Sprintf("task-%d", s.nextID("task")), cluster: cluster}
	s.tasks = append(s.tasks, t)
	return t
}

func (s *Server) taskObject(t *task) object {
	status, result := "SCHEDULED", any("")
	switch {
	case t.failure != "":
		status = "ERROR"
	case t.completed:
		status = "OK"
		result = object{
			"": t.cluster, "number": t.cluster, "string": strconv.Itoa(t.cluster),
			"array": []any{t.cluster, "cluster"}, "null": nil, "empty": []any{},
		}[s.options.TaskResult]
	case t.polled:
		status = "PROCESSING"
	}
	t.polled = true
	return object{
		"auditId": t.id, "status": status, "completed": t.completed, "error": t.failure, "result": result,
		"stage": "Working with " + Marker, "log": []string{Marker}, "updateTime": 1700000000, "updatedTime": 1700000000,
	}
}

func (s *Server) getTask(p params) reply {
	t, found := find(s.tasks, func(t *task) bool { return t.id == p.Get("auditId") })
	if !found {
		return refuse(http.StatusNotFound, "no such task")
	}
	return value(s.taskObject(t))
}

// listTasks shows only the tasks that are being processed.
func (s *Server) listTasks(p params) reply {
	var items []object
	for _, t := range s.tasks {
		if !t.completed {
			t.polled = true
			items = append(items, s.taskObject(t))
		}
	}
	return s.list(p, items)
}

// work answers a change that takes time: with a task, or with result once finish has run.
func (s *Server) work(c *Cluster, result any, finish func()) reply {
	if s.options.Tasks {
		t := s.newTask(c.ID)
		s.later(func() { finish(); t.completed = true })
		return value(t.id)
	}
	answer := value(result)
	answer.notBefore = s.later(finish)
	return answer
}
