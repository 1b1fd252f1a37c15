// Package schema holds the contracts between the stages of plan: the desired
// [Model], the recorded [State], an [Observation] of a real object and the
// [Plan], with the CUE definitions that specs are checked against.
//
// Every string inside a [Resource], [Connection], [Change] or [Observation] is
// a template: it may hold ${{ … }} placeholders, and a literal ${{ is spelled
// $${{. See [ParseTemplate]. In JSON, placeholders are written out as $ref,
// $secret and $join objects.
package schema
