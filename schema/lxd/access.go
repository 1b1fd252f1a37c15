package lxd

// AccessKey names the NIC that gives an instance's outputs, by its device or as the guest calls it. Terraform's providers read it too.
const AccessKey = "user.access_interface"
