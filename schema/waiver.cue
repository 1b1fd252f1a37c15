// One waiver. A file of them holds waivers: [...#Spec].
#Spec: {
	// The name of the rule.
	rule!: string
	// What is excused, as the verdict spells it. "*" stands for any text within one key of an address, and "**" for any text at all.
	address!: string @also(resource, pattern)
	// Why, for the reviewer.
	reason!: string @also(why, justification, message)
	// The last day on which the waiver holds, in UTC, such as "2030-01-31".
	expires!: string @also(expiry, until, expiration)
	// The one stack that the waiver is for. By default any.
	stack?: string @also(environment, env)
}
