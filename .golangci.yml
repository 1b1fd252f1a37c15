version: "2"
run:
  build-tags: [lab]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, revive, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        schema:
          files: ["**/schema/**"]
          deny:
            - {pkg: github.com/plan/plan/compiler, desc: schema imports no stage}
            - {pkg: github.com/plan/plan/planner, desc: schema imports no stage}
            - {pkg: github.com/plan/plan/executor, desc: schema imports no stage}
        compiler:
          files: ["**/compiler/**", "!$test"]
          deny:
            - {pkg: github.com/plan/plan/planner, desc: the stages import only schema}
            - {pkg: github.com/plan/plan/executor, desc: the stages import only schema}
            - {pkg: database/sql, desc: the compiler does not touch the state}
        planner:
          files: ["**/planner/**", "!$test"]
          deny:
            - {pkg: github.com/plan/plan/compiler, desc: the stages import only schema}
            - {pkg: github.com/plan/plan/executor, desc: the stages import only schema}
            - {pkg: os, desc: the planner does no I/O}
            - {pkg: net/http, desc: the planner does no I/O}
            - {pkg: database/sql, desc: the planner does no I/O}
            - {pkg: github.com/canonical/lxd, desc: the planner imports no platform client}
            - {pkg: github.com/gophercloud, desc: the planner imports no platform client}
            - {pkg: github.com/vishvananda, desc: the planner imports no platform client}
        executor:
          files: ["**/executor/**", "!$test"]
          deny:
            - {pkg: github.com/plan/plan/compiler, desc: the stages import only schema}
            - {pkg: github.com/plan/plan/planner, desc: the stages import only schema}
            - {pkg: cuelang.org/go, desc: the executor evaluates no spec}
        licences:
          deny:
            - {pkg: github.com/canonical/lxd/lxd, desc: only client and shared are Apache-2.0}
            - {pkg: github.com/canonical/lxd/lxc, desc: only client and shared are Apache-2.0}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/plan/plan]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
