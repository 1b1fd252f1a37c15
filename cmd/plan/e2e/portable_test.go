//go:build lab

package e2e

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Type-checking from source takes seconds, where a cross-compile takes minutes.
func TestLabCompilesForOtherSystems(t *testing.T) {
	for system, arch := range map[string]string{"darwin": "arm64", "windows": "amd64"} {
		config := &packages.Config{Mode: packages.LoadAllSyntax, Env: append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)}
		loaded, err := packages.Load(config, "..")
		if err != nil || len(loaded) != 1 {
			t.Fatalf("%s: loaded %d packages: %v", system, len(loaded), err)
		}
		for pkg := range packages.Postorder(loaded) {
			for _, fault := range pkg.Errors {
				t.Errorf("%s: %v", system, fault)
			}
		}
	}
}
