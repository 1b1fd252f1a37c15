// Package ci holds the pipelines that plan init writes. See docs/pull-requests.md.
package ci

import _ "embed" // for the files

// ScriptPath is where both pipelines expect [Script].
const ScriptPath = "ci/plan.sh"

var (
	// GitHub is the workflow for .github/workflows/plan.yml.
	//go:embed github.yml
	GitHub string

	// GitLab is the pipeline for .gitlab-ci.yml.
	//go:embed gitlab.yml
	GitLab string

	// Script does the work of both.
	//go:embed plan.sh
	Script string
)
