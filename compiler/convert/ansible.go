package convert

import "github.com/plan/plan/compiler/convert/internal/ansible"

// Ansible converts a playbook or a file of tasks.
func Ansible(file string, options Options) (*Result, error) {
	return run(ansible.Convert, file, options)
}
