// Moving an instance to another server. Apply this, then apply it again with -t on=new:
// the plan stops db, moves it with its files and snapshots, and starts it.
//
// For an instance that plan does not manage yet, write connection: "new" and migrateFrom: "old".
stack: "migration"

_on:    *"old" | "new"           @tag(on)
_image: *"ubuntu:24.04" | string @tag(image)
_old:   *"old" | string          @tag(old)
_new:   *"new" | string          @tag(new)

// The state remembers how to reach the old server, so the spec need not keep its connection.
connections: (_on): {kind: "lxd", remote: {old: _old, new: _new}[_on]}

resources: db: {
	kind:       "lxd.instance"
	connection: _on
	source:     _image
	protect:    true
}
