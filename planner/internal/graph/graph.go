// Package graph orders nodes under edges of different strength.
package graph

import (
	"container/heap"
	"slices"
)

// A Node is a position in a graph. Of nodes that could go next, the lowest does.
type Node int

// A Strength says how hard an edge holds. A cycle is broken at its weakest edges.
type Strength int

// Firm edges are never dropped.
const Firm Strength = 100

// An Edge leads to the node at its other end.
type Edge struct {
	Node     Node
	Strength Strength
}

// A Graph is a directed graph; the zero value is empty.
type Graph struct {
	// Next and Previous list each node's edges out and in.
	Next, Previous [][]Edge
}

// Add returns a new node.
func (g *Graph) Add() Node {
	g.Next, g.Previous = append(g.Next, nil), append(g.Previous, nil)
	return Node(len(g.Next) - 1)
}

// Link makes after wait for before.
func (g *Graph) Link(before, after Node, strength Strength) {
	if before != after {
		g.Next[before] = append(g.Next[before], Edge{after, strength})
		g.Previous[after] = append(g.Previous[after], Edge{before, strength})
	}
}

// Sort returns the nodes in an order that respects the edges, after dropping
// those that it must. If firm edges form a cycle, the order is incomplete.
func (g *Graph) Sort() (order []Node, dropped map[Strength]bool) {
	dropped = map[Strength]bool{}
	for {
		order = g.order()
		if len(order) == len(g.Next) || !g.dropWeakest(dropped) {
			return order, dropped
		}
	}
}

func (g *Graph) order() []Node {
	waiting := make([]int, len(g.Next))
	var ready nodeHeap
	for node, edges := range g.Previous {
		waiting[node] = len(edges)
		if len(edges) == 0 {
			ready = append(ready, Node(node))
		}
	}
	order := make([]Node, 0, len(g.Next))
	for len(ready) > 0 {
		node := heap.Pop(&ready).(Node)
		order = append(order, node)
		for _, edge := range g.Next[node] {
			if waiting[edge.Node]--; waiting[edge.Node] == 0 {
				heap.Push(&ready, edge.Node)
			}
		}
	}
	return order
}

// dropWeakest removes the weakest edges inside each strongly connected component.
func (g *Graph) dropWeakest(dropped map[Strength]bool) (progress bool) {
	component := g.Components(0)
	weakest := map[int]Strength{}
	for node, edges := range g.Next {
		for _, edge := range edges {
			if c := component[node]; c == component[edge.Node] && edge.Strength < Firm {
				if least, seen := weakest[c]; !seen || edge.Strength < least {
					weakest[c] = edge.Strength
				}
			}
		}
	}
	for node, c := range component {
		least, breakable := weakest[c]
		if !breakable {
			continue
		}
		dropped[least] = true
		inside := func(edge Edge) bool { return component[edge.Node] == c && edge.Strength == least }
		g.Next[node] = slices.DeleteFunc(g.Next[node], inside)
		g.Previous[node] = slices.DeleteFunc(g.Previous[node], inside)
	}
	return len(weakest) > 0
}

// Components numbers the strongly connected components from 1, by Kosaraju's method. Weaker edges than the given ones do not count.
func (g *Graph) Components(weakest Strength) []int {
	visited := make([]bool, len(g.Next))
	var finished []Node
	var visit func(Node)
	visit = func(node Node) {
		if !visited[node] {
			visited[node] = true
			for _, edge := range g.Next[node] {
				if edge.Strength >= weakest {
					visit(edge.Node)
				}
			}
			finished = append(finished, node)
		}
	}
	for node := range g.Next {
		visit(Node(node))
	}
	component := make([]int, len(g.Next))
	var assign func(Node, int)
	assign = func(node Node, c int) {
		if component[node] == 0 {
			component[node] = c
			for _, edge := range g.Previous[node] {
				if edge.Strength >= weakest {
					assign(edge.Node, c)
				}
			}
		}
	}
	for i, node := range slices.Backward(finished) {
		assign(node, i+1)
	}
	return component
}

type nodeHeap []Node

func (h nodeHeap) Len() int           { return len(h) }
func (h nodeHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h nodeHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *nodeHeap) Push(node any)     { *h = append(*h, node.(Node)) }

func (h *nodeHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
