//go:build lab

package main

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/plan/plan/testdata/faultproxy"
)

// A soakPlatform is what the soak needs of a real system. None of it goes through a driver.
type soakPlatform struct {
	list func() string
	// putData leaves something by hand on the object named "db", which shows in the listing for as long as that object lasts.
	putData func()

	proxies []*faultproxy.Proxy
	writes  *regexp.Regexp
	// inTransit is how long a write takes to reach the server once its sender is killed.
	inTransit time.Duration
	// longestDelay is about how long an action takes.
	longestDelay time.Duration
}

func TestLabSoakLXD(t *testing.T) {
	t.Parallel()
	runScripts(t, "soak/lxd", testscript.Params{Setup: setUpLXD, Cmds: soakCommand(soakOnLXD)})
}

func TestLabSoakOpenStack(t *testing.T) {
	t.Parallel()
	runScripts(t, "soak/openstack", withOpenStack(testscript.Params{Cmds: soakCommand(soakOnOpenStack)}))
}

// Only make soak runs this one: CI has no time for even one round.
func TestSoakOpenStackServer(t *testing.T) {
	t.Parallel()
	runScripts(t, "soak/openstack-server", withOpenStack(testscript.Params{Cmds: soakCommand(soakOnOpenStack)}))
}

// printed returns what a script command prints.
func printed(ts *testscript.TestScript, command func(*testscript.TestScript, bool, []string), args ...string) string {
	out := ts.Stdout().(*strings.Builder)
	defer out.Reset()
	command(ts, false, args)
	return out.String()
}

func soakOnOpenStack(ts *testscript.TestScript) soakPlatform {
	project := projectOf(ts)
	// The boot volume of an adopted server is known by its attachment, and has no mark.
	bootMark := regexp.MustCompile(`(?m)^(volume \S+-boot .*) marked$`)
	return soakPlatform{
		list: func() string { return bootMark.ReplaceAllString(printed(ts, inventoryScriptCommand), "$1") },
		putData: func() {
			_, err := project.member.call(http.MethodPost, "volumev3/volumes/{volumes:db}/metadata", `{"metadata": {"data": "kept"}}`)
			ts.Check(err)
		},
		proxies: []*faultproxy.Proxy{project.proxy}, writes: requestPattern("writes"),
		inTransit: 2 * time.Second, longestDelay: 2 * time.Second,
	}
}

func soakOnLXD(ts *testscript.TestScript) soakPlatform {
	lab := ts.Value(lxdLabKey{}).(*lxdLab)
	return soakPlatform{
		list: func() string { return listLXD(ts, lab, "a") + listLXD(ts, lab, "b") },
		putData: func() {
			for server, front := range lab.fronts {
				instances, err := front.list("instances", lab.project)
				ts.Check(err)
				for _, instance := range instances {
					if strings.HasPrefix(instance.Name, "db") {
						ts.Check(lab.run("lxc", "file", "push", ts.MkAbs("rounds"), server+":"+instance.Name+"/data"))
					}
				}
			}
		},
		proxies: []*faultproxy.Proxy{lab.fronts["a"].faults, lab.fronts["b"].faults}, writes: regexp.MustCompile(`^(POST|PUT|PATCH|DELETE) `),
		longestDelay: 500 * time.Millisecond,
	}
}

// listLXD returns a line for each instance and profile of the project on one daemon, and for each network that the script has made.
func listLXD(ts *testscript.TestScript, lab *lxdLab, server string) string {
	front := lab.fronts[server]
	front.mu.Lock()
	made := slices.Clone(front.networks)
	front.mu.Unlock()
	var lines []string
	for _, kind := range []string{"instance", "network", "profile"} {
		var objects []struct {
			lxdNamed `json:",embed"`
			Profiles []string                     `json:"profiles"`
			Config   map[string]string            `json:"config"`
			Devices  map[string]map[string]string `json:"devices"`
		}
		ts.Check(front.call(http.MethodGet, "/1.0/"+kind+"s?recursion=1&project="+lab.project, "", &objects))
		for _, o := range objects {
			if o.Name == "default" || kind == "network" && !slices.Contains(made, o.Name) {
				continue
			}
			words := slices.Concat([]string{server, kind, o.Name, strings.ToLower(o.Status)}, o.Profiles, []string{o.Devices["eth0"]["network"]})
			for _, key := range slices.Sorted(maps.Keys(o.Config)) {
				if key == "ipv4.address" || key == "user.shape" {
					words = append(words, o.Config[key])
				}
			}
			if strings.HasPrefix(o.Name, "db") && lab.run("lxc", "file", "pull", server+":"+o.Name+"/data", "-") == nil {
				words = append(words, "data")
			}
			if o.Config["user.plan.mark"] != "" {
				words = append(words, "marked")
			}
			lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " ")+"\n")
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
