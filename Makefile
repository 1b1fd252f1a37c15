# One build configuration for everything but the race detector, so that dependencies are compiled once.
export GOTOOLCHAIN := go1.27.3
export CGO_ENABLED := 0
export GOFLAGS := $(GOFLAGS) -trimpath
export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/.tools/conda/bin:$(PATH)

VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0)
TARGETS ?= $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
# The race detector needs a C compiler.
RACE ?= $(if $(CI)$(shell command -v cc),-race)

GOLANGCI_LINT := v2.15.0
CONDA_TOOLS := actionlint=1.7.12 conftest=0.68.0 cue=0.16.1 ruff=0.16.9 shellcheck=0.11.0

# ./... leaves out what is under testdata.
packages = ./... $(sort $(dir $(shell find ./testdata -name '*.go')))
testing = $(sort $(dir $(shell grep -rlE --include='*_test.go' --exclude-dir='.?*' '$(1)' .)))
sources = git ls-files --cached --others --exclude-standard

.PHONY: build demo test test-lab test-install lint update dist tools clean

build:
	go build -o bin/plan ./cmd/plan

demo: build
	PATH="$(CURDIR)/bin:$$PATH" examples/bridge/demo.sh

test:
	CGO_ENABLED=$(if $(RACE),1,0) go test $(RACE) -vet=off -timeout 20m $(packages)

test-lab: tools
	.ci/labs run go test -vet=off -timeout 20m -count 1 -tags lab -run '^TestLab' $(call testing,^func TestLab)

test-install:
	.ci/test-install

lint: tools .tools/golangci-lint-$(GOLANGCI_LINT)
	golangci-lint run $(packages)
	go vet -tags lab $(packages)
	go mod tidy -diff
	$(sources) | xargs awk 'FNR == 1 && /^#!.*sh$$/ { print FILENAME }' | xargs shellcheck
	ruff check --no-cache --extend-select ANN,B,I,UP .
	$(sources) '*.yml' '*.yaml' | xargs grep -l '^jobs:' | xargs actionlint

update:
	go test -vet=off $(call testing,flag\.Bool."update") -update

dist:
	.ci/dist $(VERSION) $(TARGETS)

tools: .tools/conda-$(subst =,-,$(subst $() ,_,$(CONDA_TOOLS)))

.tools/conda-%:
	@command -v micromamba >/dev/null || { echo "install micromamba: it fetches $(CONDA_TOOLS)" >&2; exit 1; }
	rm -rf .tools/conda .tools/conda-*
	micromamba create -qy -p "$(CURDIR)/.tools/conda" -c conda-forge $(CONDA_TOOLS)
	touch $@

.tools/golangci-lint-%:
	GOBIN="$(CURDIR)/.tools/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
	touch $@

clean:
	rm -rf bin dist .tools
