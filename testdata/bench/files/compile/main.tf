# The instances of the generated spec, as data: no provider has to start or to validate them.
variable "n" { type = number }

resource "terraform_data" "instance" {
  count = var.n
  input = {
    name    = "r${count.index}"
    source  = "busybox"
    config  = { "limits.cpu" = 2, "limits.memory" = "256MiB", "user.number" = count.index, "user.peer" = "none" }
    devices = { eth0 = { type = "nic", nictype = "bridged", parent = "br0" } }
  }
}
