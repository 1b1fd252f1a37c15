terraform {
  required_providers {
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}

variable "name" { type = string }

resource "openstack_compute_instance_v2" "server" {
  name        = var.name
  image_name  = "lab-image"
  flavor_name = "m1.tiny"
  network { name = "private" }
}
