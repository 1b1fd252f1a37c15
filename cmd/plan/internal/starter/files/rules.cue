// Rules that "plan review" holds each plan to. "plan schema policy" lists a rule's fields.
// Add --policy builtin:baseline for the rules that come with plan.
rules: {
	// A rule judges each action, each resource or the whole plan.
	"keep-data": {
		each: "action"
		forbid: impact: "destructive"
		message: "this loses data: add a waiver if that is meant"
	}

	// A warning is reported and does not block.
	"small-steps": {
		each: "plan"
		require: summary: disruptive: <=5
		message:  "much goes down in one change: consider splitting it"
		severity: "warn"
	}
}
