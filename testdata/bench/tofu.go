package main

import "fmt"

// A tofu runs OpenTofu on the configuration in one folder, which has the variable n.
type tofu struct {
	dir string
	env []string
}

// initTofu takes providers from the installed folder alone, never from a registry.
func (b *bench) initTofu(dir string, env ...string) (tofu, error) {
	_, err := b.run("tofu", "-chdir="+dir, "init", "-no-color", "-plugin-dir="+b.providers)
	return tofu{dir, env}, err
}

func (t tofu) command(n int, verb string, flags ...string) command {
	return command{args: append([]string{"tofu", "-chdir=" + t.dir, verb, "-no-color", fmt.Sprint("-var=n=", n)}, flags...), env: t.env}
}
