@lentBy(any)

// A public SSH key that Nova can install. It belongs to the user, not the project.
#Spec: {
	// The keypair's name. By default namePrefix plus the address, with "-" for "/".
	name?: string @change(replace)
	// Whether the keypair exists.
	state?: "present" | "absent" @default("present")
	// The key as one line of authorized_keys; required unless absent.
	publicKey?: string @change(replace) @also(key, public_key_file) @needed("a keypair needs a public key", "add the text of a file such as id_ed25519.pub")
}

#Out: {
	// The key's fingerprint, as Nova gives it.
	fingerprint: string
}
