// An LXD profile: configuration and devices that instances share.
#Spec: {
	// The profile's name. Changing it is a rename. LXD never deletes the profile "default", so that one is always retained.
	name?: string
	// Whether the profile exists.
	state?: "present" | "absent" @default("present") @also(ensure)
	// LXD's instance configuration keys, as a struct or a list of key and value. A key dropped from the spec is unset; keys that were never in it are left alone.
	config?: {[string]: #Value} | [...#Entry]
	// Devices by name. One dropped from the spec is removed; those that were never in it are left alone. Removing a device, pointing it elsewhere or cutting a NIC off is disruptive to the profile's instances, and removing a tpm destroys its keys.
	devices?: {[string]: #Device} @worst(destructive) @also(device)
	// Free text.
	description?: string
}

#Device: {
	// The type of the device, such as "nic", "disk" or "proxy". Its other keys stand beside it.
	type!:    string
	[string]: #Value
}

#Value: string | number | bool

#Entry: {
	// The name of the setting.
	key!: string
	// Its value.
	value!: #Value
}

#Out: {}
