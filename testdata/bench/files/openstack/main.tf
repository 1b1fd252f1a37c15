terraform {
  required_providers {
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}

variable "n" { type = number }

module "site" {
  count  = var.n
  source = "./site"
  name   = "bench-${count.index}"
}
