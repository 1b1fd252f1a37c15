// An ordered graph of actions: the upper bound of what exec does.
#Spec: {
	// The version of this format.
	format!: 1
	// The stack's name.
	stack!: string
	// The lifecycle operation that the plan carries out.
	op!: "apply" | "destroy" | "suspend" | "resume" | "rollback" | "abandon"
	// The state that the plan was compiled against.
	basis!: #Basis
	// The connections that the actions go through, by label.
	connections!: {[string]: #Connection}
	// Every secret that the plan refers to, such as "env.TOKEN", sorted. A plan holds no secret's value.
	secrets!: [...string]
	// The whole desired model by address, changed or not, normalised and with defaults filled in.
	resources!: {[string]: #Resource}
	// The actions, in an order in which they could run.
	actions!: [...#Action]
	// With compile --rollback: the most that exec does to take a failed run back. It is inside the digest.
	undo?: [...#Action]
	// With compile --only or --except: what the plan covers and what it leaves out.
	partial?: #Partial
	// The folder that the sources are relative to, from the top of the spec's git checkout. It is outside the digest.
	specFolder?: string
	// Remarks for the reviewer. They are outside the digest.
	notes?: [...#Note]
	// The number of actions, by impact.
	summary!: #Summary
	// The stack's outputs by name. Their references are resolved when an output is read.
	outputs!: {...}
	// How the outputs differ from the recorded ones. Each path is an output's name.
	outputChanges?: [...#Change]
	// What plan analyze needs besides the resources and the actions. Exec does not read it.
	context?: #Context
	// The hash of the plan's meaning: everything but its layout, sources, notes and quotas.
	digest!: string & =~"^sha256:[0-9a-f]{64}$"
}

#Basis: {
	// The state's identity; "" before the stack's first exec.
	lineage!: string
	// The state's version. It moves only when an exec writes.
	serial!: int & >=0
	// How far the last run had come, if it had not ended. Exec refuses the plan if that run went any further.
	progress?: int & >0
	// Whether the compile also observed the real systems.
	live!: bool
	// Whether it found a server with a new certificate. Exec then records that, even if there are no actions.
	renewed?: bool
	// What the plan assumes of other stacks, by name.
	stacks?: {[string]: #StackBasis}
}

#StackBasis: {
	// The values of that stack's outputs that were folded into the plan. If one has changed, the plan is stale.
	outputs?: {...}
	// A fingerprint of the record of each object that the plan adopts, by its address there. That stack has to abandon them first, and the plan is stale if a record has changed.
	abandoned?: {[string]: string}
}

#Context: {
	// Each object that exists and differs from its resource or has none, by its address or else its key in the state.
	before?: {[string]: #Object}
	// The resources that have no object yet. Before a stack's first run that is all that before lacks, and none is listed.
	added?: [...string]
	// By address, what an object was seen to have besides the fields of its resource.
	unlisted?: {...}
	// With --live: the objects of others that the spec names, by the address of their lookup or else as "KIND:NAME@CONNECTION".
	outside?: {[string]: #Object}
	// What a machine gets, by the label of its connection and the name of its flavor.
	sizes?: {[string]: {[string]: #Size}}
	// With --live: the quotas, by connection and by what they count. They are outside the digest.
	quotas?: {[string]: {[string]: #Quota}}
}

#Size: {
	// The number of CPUs.
	cpus!: int
	// The memory in MiB.
	memory!: int
}

#Quota: {
	// The most that may be used.
	limit!: int
	// What the whole project uses.
	used!: int
}

#Object: {
	// The type of the object.
	kind!: string
	// Its name.
	name!: string
	// The label of its connection.
	connection?: string
	// Those of its fields that hold no free text.
	fields!: {...}
}

#Connection: {
	// The platform. Its connection's fields stand beside this one.
	kind!: string
	// The file and line in the spec. It is outside the digest.
	definedAt?: string
	...
}

#Resource: {
	// The type of the resource. The kind's own fields, restartOn and replaceOn stand beside those listed here.
	kind!: string
	// The object's name on its platform.
	name!: string
	// The spec gave no name, so the recorded one stands.
	defaultName?: bool
	// The address that the default name was made from, if the resource has moved since.
	namedAt?: string
	// The label of a connection. Without one the platform's defaults apply.
	connection?: string
	// Whether the object exists, and for some kinds how it runs.
	state!: string
	// How long one action may take.
	timeout?: string
	// The object may not be deleted or replaced.
	protect!: bool
	// An unmarked object of this name is taken over.
	adopt!: bool
	// On removal the object is forgotten, not deleted.
	retain!: bool
	// A change may delete the object and make a new one.
	allowReplace!: bool
	// The object holds nothing worth keeping. Actions go by what the state has recorded of this.
	disposable?: bool
	// The object is someone else's, and is only read. The kind's fields are then those that it has to match, without defaults.
	lookup?: bool
	// Whether keys, devices and rules that the spec does not list are removed. It is missing if the spec does not say, and then only rules are.
	exclusive?: bool
	// A replacement is made before the old object is deleted.
	createBeforeDelete?: bool
	// The id of the object to adopt, whatever its name.
	adoptID?: string
	// The lineage of another stack whose mark may be overwritten.
	takeOver?: string
	// The resource's old address. Of several, it is the one that the state has, or else the first.
	movedFrom?: string
	// The label of a connection where the object may be now.
	migrateFrom?: string
	// Every edge, sorted: those declared, those of references and those implied by a name. An entry may be a stack.
	dependsOn?: [...string]
	// The limit of each enclosing stack that has one, by the stack's address.
	maxUnavailable?: {[string]: int}
	// By path, the spelling of each value that had a known reference folded into it.
	references?: {...}
	// The values that were folded in from other stacks, by "stack.NAME.OUTPUT".
	stackOutputs?: {...}
	// The paths of defaults that only steer creation: an adopted object keeps its own values there.
	defaulted?: [...string]
	// The paths where an adopted object keeps its own value, since the spec writes none. Until the object has been seen, the plan shows the defaults there.
	kept?: [...string]
	// The paths that count only when the object is made. For one that exists, the plan shows its own values there, as far as they are known and can be published.
	ignoreChanges?: [...string]
	// The paths of the texts and lists that a rolling change takes each member out of for its turn.
	drain?: [...string]
	// The file and line in the spec. It is outside the digest.
	definedAt?: string
	...
}

#Action: {
	// Unique in its list: "key:verb", followed by ":part" or ":n" where that is needed.
	id!: string
	// The resource's address.
	resource!: string
	// The object's key in the state where that is not its address: "address~n" for one set aside during its replacement.
	record?: string
	// The resource's kind; "stack" for a sync.
	kind!: string
	// What is done: create, update, delete, start, stop, restart, freeze, unfreeze, migrate, adopt, forget, lookup, move, wait, sync, or a verb of the kind's own.
	verb!: string
	// The real object's name when the plan begins, or the one that it is created with.
	name?: string
	// Where the object is when the action begins, such as "remote prod, project shop". It is missing for the platform's defaults.
	server?: string
	// The object, if there is one, is not this stack's when the plan begins: it is looked up, adopted, taken over, fetched with migrateFrom, or deleted as absent.
	notOurs?: bool
	// The lineage of the other stack that such an object may belong to.
	takeOver?: string
	// The piece of the object that is acted on, such as a worker group.
	part?: string
	// The label of the connection to act through.
	connection?: string
	// The old key of a move, or the label of a migration's source.
	from?: string
	// The ids of the actions that must finish first. Each comes earlier in the list.
	needs!: [...string]
	// What the action costs: "disruptive" is downtime, and "destructive" loses data.
	impact!: "safe" | "disruptive" | "destructive"
	// Why the action is in the plan. Where its changes have several causes and drift is one, it is "drift".
	cause?: "spec" | "drift" | "dependency" | "request" | "recovery"
	// The cause, for people.
	reason!: string
	// The action is a step of a replacement.
	replacement?: bool
	// On the creation of a replacement: how the new object differs from the old. The changes that force the replacement come first.
	differs?: [...#Change]
	// The action loses the data of a disposable object, and so is disruptive and not destructive.
	disposable?: bool
	// The action creates an object that had data, and comes back without it.
	empty?: bool
	// The action is a step of the undo, and loses data from before the plan.
	olderData?: bool
	// What goes with the object, such as its snapshots.
	loses?: [...string]
	// The action is a worst case: exec observes, and acts only if there is need.
	conditional?: bool
	// The state changes and the real object does not.
	recordOnly?: bool
	// The action takes an object out of service, and follows the recorded resource, not the one in the plan.
	teardown?: bool
	// The object that it takes out of service is not in the state: it only has the name of an absent resource.
	unmanaged?: bool
	// The fields that change.
	changes?: [...#Change]
	// The action is part of this round, counted from 1, in which an object that lists machines gets their new outputs between two batches.
	round?: int & >0
	// In a round: the paths whose recorded values are written again, with their references as they then stand.
	refreshes?: [...string]
	// In a round: the addresses of the members that are left out at the resource's drain paths.
	without?: [...string]
	// The kind's further statements, such as which volumes are lost.
	details?: {[string]: string}
	// What an adoption document holds of the driver's notes on the object.
	facts?: {[string]: string}
	// What the action assumes, besides the from of each change.
	guard?: #Guard
	// The resource's file and line in the spec. It is outside the digest.
	source?: string
}

#Change: {
	// The field, written as in CUE: config."limits.cpu". The path "state" is the run state.
	path!: string
	// The value before; missing if the field is unset.
	from?: _
	// The value after; missing if the field is unset.
	to?: _
	// Why the field changes. In a creation, only the changes that force a replacement have one.
	cause?: "spec" | "drift" | "dependency" | "request" | "recovery"
}

#Guard: {
	// Whether the object is there before the plan's first write; missing if either will do.
	exists?: bool
	// The platform's identifier of the object.
	id?: string
	// The outputs of a lookup that the plan counts on. Without exists, as in a rollback, they are recorded and nothing is looked up.
	outputs?: {[string]: string}
	// The run states that the action starts from. In any other, a conditional action is skipped and an unconditional one is stale.
	status?: [...string]
	// The action is skipped unless an earlier one with this verb had work to do on the object.
	after?: string
	// The action is skipped unless the machine is waiting for a restart.
	pending?: bool
}

#Partial: {
	// The addresses given to --only.
	only?: [...string]
	// The addresses given to --except.
	except?: [...string]
	// The addresses that have work which this plan does not do.
	leftOut!: [...string]
}

#Note: {
	// The address that the remark is about.
	resource?: string
	// The remark, which may hold a line to paste into the spec.
	text!: string
}

#Summary: {
	// All the actions, without the undo.
	actions!: int & >=0
	// Those that cost nothing.
	safe!: int & >=0
	// Those that cause downtime.
	disruptive!: int & >=0
	// Those that lose data.
	destructive!: int & >=0
	// The steps of the undo that lose data from before the plan. It is missing if there are none.
	undoDestructive?: int & >0
}
