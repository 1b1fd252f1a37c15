read: "api GET compute/os-keypairs"

create: publicKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDVh/JhfYEjGSDwi/GM7Fwsi4bwY6u5GtvHEkidBzy3k"

changes: [
	{set: name: "$UNIQUE-new", shows: ["$UNIQUE-new"]},
	{set: publicKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl", shows: ["h2l9GKJl"]},
]
