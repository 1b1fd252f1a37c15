// Package render shows a plan to people: as text, as a pull request comment, as
// a graph and as a web page. Whatever a plan holds stays text in each of them.
//
// Every function expects a plan whose actions come after those that they need,
// as the planner writes them and kinds.ReadPlan checks.
package render
