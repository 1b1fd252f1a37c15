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
	// Refuse to delete or replace the object. It is recorded, so it outlives the resource's block.
	protect?: bool @default(false) @change(record) @also(prevent_destroy)
	// Take over an unmarked object of this name if there is one.
	adopt?: bool @default(false) @change(record) @also(import)
	// On removal, forget the object and do not delete it.
	retain?: bool @default(false) @change(record) @also(deletion_policy)
	// The resource's old address.
	movedFrom?: string @change(record) @also(moved)
	// Let a change delete the object and make a new one. False by default for kinds that hold data.
	allowReplace?: bool @change(record)
	// Make the replacement before deleting the old object, where the platform lets the two exist at once.
	createBeforeDelete?: bool @change(record) @also(create_before_destroy)
	// The lineage of another stack whose object this resource takes over: the way back from a lost state.
	takeOver?: string @change(record)
}

// The outputs of every resource.
#Out: {
	// The object's name.
	name: string
	// The platform's identifier of the object.
	id: string
}
