// One rule. A policy holds them as rules: [NAME]: #Spec.
#Spec: {
	// What the rule judges, one at a time; a list names several of these. A rule with violations needs none.
	each?: "resource" | "action" | "undo" | "connection" | "secret" | "output" | "access" | "usage" | "plan" | [...string] @also(for, forEach, scope, target)
	// A pattern that picks what the rule applies to. By default everything.
	where?: {...} @also(when, if, match, filter)
	// A pattern that must match.
	require?: {...} @also(must, assert, allow)
	// A pattern that must not match.
	forbid?: {...} @also(deny, reject, not)
	// The free form, in place of the patterns: a list computed from the policy's top-level field plan: _.
	violations?: [...#Violation]
	// What to tell the author of the change: the next step.
	message!: string @also(msg, description, reason)
	// A violation of a "deny" rule blocks the plan; one of a "warn" rule is only reported.
	severity?: "deny" | "warn" @default("deny") @also(level, enforcement)
	// What a deny rule does when it needs a value that is not known yet. "block" blocks. "defer" leaves a reference for plan exec --policy to judge, and blocks on a secret, which policy never sees. "allow" lets secrets through as well.
	undecided?: "block" | "defer" | "allow" @default("block") @also(unknown, onUnknown, onUndecided, allowUndecided)
	// Keep the offending values out of the verdict.
	redact?: bool @default(false) @also(sensitive)
}

#Violation: {
	// The resource at fault. By default the whole plan.
	address?: string @also(resource)
	// The field at fault, such as "config.\"limits.memory\"".
	path?: string @also(field)
	// The offending value.
	value?: _
	// Replaces the rule's message.
	message?: string @also(msg)
}
