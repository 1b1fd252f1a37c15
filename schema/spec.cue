// The fields of every resource. A kind may restate name, state and timeout, to narrow them and give defaults.
#Spec: {
	// The type of the resource.
	kind!: string
	// The object's name on its platform. By default namePrefix plus the address, with "-" for "/"; a default name is recorded at creation and survives movedFrom.
	name?: string
	// The label of a connection. By default the spec's only one of this platform, or else the platform's usual defaults.
	connection?: string @also(remote, provider, cloud)
	// Whether the object exists, and for some kinds how it runs.
	state?: string @default("present") @also(ensure, status)
	// Addresses of resources or stacks that must be ready first. A reference makes such an edge by itself.
	dependsOn?: [...string] @change(record) @also(depends_on, require, requires, needs)
	// How long one action may take, such as "90s" or "10m".
	timeout?: string @default("5m") @change(record)
	// Refuse to delete or replace the object, and every other destructive step. It is recorded, so it outlives the resource's block.
	protect?: bool @default(false) @change(record) @also(prevent_destroy)
	// Adopt an unmarked object of this name if there is one. It keeps its own values in the fields that the spec does not write.
	adopt?: bool @default(false) @change(record) @also(import)
	// Adopt the unmarked object that has this id. Without a name in the spec it keeps its own. The plan has to be made with --live, and the object is never made anew in its place.
	adoptID?: string @change(record) @also(external_id, import_id)
	// The stack that abandons the object. It is adopted by the id that is recorded there, at this address or at movedFrom, and is never made anew in its place.
	adoptFrom?: string @change(record)
	// On removal, forget the object and do not delete it.
	retain?: bool @default(false) @change(record) @also(deletion_policy)
	// The object holds nothing worth keeping: it may be replaced, and losing it is disruptive, not destructive. This counts once it is recorded.
	disposable?: bool @default(false) @change(record) @also(stateless, cattle)
	// Any text. When it is added or changed, the plan restarts the machine.
	restartOn?: string @change(disruptive) @also(restart_on, watch)
	// Any text. When it is added or changed, the plan replaces the object, which needs what any replacement needs.
	replaceOn?: string @change(replace) @also(replace_triggered_by, triggers, taint)
	// The resource's old address, or several. "./n1" is in the enclosing stack.
	movedFrom?: string | [...string] @change(record) @also(moved)
	// Let a change delete the object and make a new one. False by default for kinds that hold data.
	allowReplace?: bool @change(record)
	// Make the replacement before deleting the old object, where the platform lets the two exist at once.
	createBeforeDelete?: bool @change(record) @also(create_before_destroy)
	// The lineage of another stack whose object this resource takes over: the way back from a lost state.
	takeOver?: string @change(record)
	// Find someone else's object by name and the other fields given, and use its outputs. It is never created, changed, marked or deleted.
	lookup?: bool @default(false) @change(record) @also(data, external, existing)
	// For a kind with free keys, devices or rules. True makes those that the spec does not list drift, and removes them. False leaves them alone, and check lists them. By default only rules are removed.
	exclusive?: bool @change(record) @also(purge, authoritative)
	// Paths, such as "userData" or "config.user.note", that count when the object is made and are not compared afterwards. The plan notes a difference that it ignores.
	ignoreChanges?: [...string] @change(record) @also(ignore_changes)
	// Paths of texts or lists, such as "files./etc/backends", that have one line or element for each member of a stack with maxUnavailable. A member is taken out before its turn, and put back once it is ready.
	drain?: [...string] @change(record)
}

// The outputs of every resource.
#Out: {
	// The object's name.
	name: string
	// The platform's identifier of the object.
	id: string
}

// What the top level and a nested stack have in common. A setting reaches every member, at any depth, that does not give its own.
#Scope: {
	// The members by key: resources and nested stacks. A key is made of letters, digits, "_" and "-". The top level must have this field, if only as {}.
	resources?: {...}
	// Named results, for plan output and for the enclosing stack.
	outputs?: {...} @also(output)
	// The label of the connection for the members of its platform.
	connection?: string @also(remote)
	// Addresses of resources or stacks that every member waits for.
	dependsOn?: [...string] @also(depends_on, require, requires, needs)
	// How long one action on a member may take, such as "90s" or "10m".
	timeout?: string
	// Refuse to delete or replace the members.
	protect?: bool @also(prevent_destroy)
	// Adopt unmarked objects that have the members' names.
	adopt?: bool
	// The stack that abandons the members' objects, which are adopted by their ids.
	adoptFrom?: string
	// On removal, forget the members and do not delete them.
	retain?: bool @also(deletion_policy)
	// The members hold nothing worth keeping.
	disposable?: bool
	// Let a change replace a member.
	allowReplace?: bool
	// Make a member's replacement before deleting the old object.
	createBeforeDelete?: bool @also(create_before_destroy)
	// The lineage of another stack whose objects the members take over.
	takeOver?: string
	// Whether the members that have free keys, devices or rules lose those that the spec does not list.
	exclusive?: bool
	// How many members may be disrupted at a time.
	maxUnavailable?: int & >=1 @also(serial, max_unavailable)
}

// A nested stack: a group of resources with parameters and outputs.
#Stack: {
	#Scope

	// Always "stack".
	kind!: "stack"
	// The values that the stack's template takes, typed and defaulted by CUE.
	params?: {...} @also(parameters, properties, vars, inputs)
	// The stack's old address, or several. "./old" is in the enclosing stack. Every member moves with it.
	movedFrom?: string | [...string] @also(moved)
}

// The top level of a spec. Helpers go in definitions, hidden fields or let.
#Root: {
	#Scope

	// The name under which the state records this spec's resources.
	stack!: string @also(name, project)
	// How to reach servers, by label. Each has the name of its platform as kind.
	connections?: {...} @also(provider, providers, remotes, clouds)
	// Addresses of resources or stacks that have left the spec, and whose objects stay as they are, protected or not. Another stack can take them with adoptFrom.
	abandon?: [...string]
	// Put before every default name, for environments that share a host. Each needs a stack of its own.
	namePrefix?: string @also(prefix)
}
