// Package e2e holds only tests. They run the scripts in testdata/script, and other end-to-end checks, through the plan command.
package e2e
