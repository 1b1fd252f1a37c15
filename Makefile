# One build configuration for everything but the race detector, so that dependencies are compiled once.
# It has no debug information, which takes time to compile and to link.
export GOTOOLCHAIN := go1.27.3
export CGO_ENABLED := 0
export GOFLAGS := $(GOFLAGS) -trimpath -gcflags=all=-dwarf=false -ldflags=-w
export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/.tools/conda/bin:$(PATH)

VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0)
TARGETS ?= $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
SEED ?= 1
export RAPID_SEED := $(SEED)
STEPS ?= 2000
FUZZTIME ?= 30s

GOLANGCI_LINT := v2.15.0
CONDA_TOOLS := actionlint=1.7.12 conftest=0.68.0 cue=0.16.1 ruff=0.16.9 shellcheck=0.11.0
CONDA_BROWSER := firefox=157.0 alsa-lib dbus gtk3 nss
CONDA_PEERS := opentofu=1.11.5 terraform-provider-openstack=1.31.0

# What make bench measures; BENCH takes the flags of testdata/bench.
ROWS ?= version compile review analysis exec growth large waivers convert live lxd files fleet openstack

# ./... leaves out what is under testdata.
packages = ./... $(sort $(dir $(shell find ./testdata -name '*.go')))
testing = $(sort $(dir $(shell grep -rlE --include='*_test.go' --exclude-dir='.?*' '$(1)' .)))
sources = git ls-files --cached --others --exclude-standard

.PHONY: build demo test test-faults test-race test-lab test-lxd test-incus test-cluster test-slow test-browser test-install soak sweep walk packets fuzz lint update bench dist tools peers clean

build:
	go build -o bin/ ./cmd/plan ./executor/cmd/plan-agent

demo: build
	PATH="$(CURDIR)/bin:$$PATH" examples/bridge/demo.sh

# From a cold cache most of the time goes to compiling, which is quicker with more memory.
test:
	GOGC=400 go test -vet=off -timeout 20m -parallel 4 -skip '$(fault_tests)' $(packages)

# These play one operation hundreds of times, with a kill or a lost reply at another step each time.
fault_tests = ^Test(.*AtEvery(Step|Call).*|HalfSuspendedStackGoesBothWays|DECORT(Faults|ChangesOfMind|LateCall))$$
test-faults:
	GOGC=400 go test -vet=off -timeout 20m -run '$(fault_tests)' ./executor ./cmd/plan/e2e

# What runs goroutines. Under the detector, all the scripts would take several times as long as the rest of CI allows.
race = CGO_ENABLED=1 go test -race -vet=off -timeout 20m
test-race:
	$(race) -short ./schema ./compiler ./executor/...
	$(race) -run '^Test(Lifecycle|StateRuns|ExecUnderPolicy|DECORTRenewsItsLogin)$$' ./cmd/plan/e2e

test-lab: tools build
	.ci/labs run go test -vet=off -timeout 40m -count 1 -parallel 3 -tags lab -run '^TestLab' -skip '^TestLabLXDCluster$$' $(call testing,^func TestLab)

# These take whichever of lxd and incusd is first on PATH.
on_lxd = LABS=lxd .ci/labs run go test -vet=off -timeout 30m -count 1 -parallel 3 -tags lab ./cmd/plan/e2e
lxd_scripts = ^TestLab(LXD|LXDLabels|LXDNetworkLabels|Packets|ImportLXD|Stacks)$$
lxd_suites = ^TestLab(Secrets|Contract)$$/^lxd$$
test-lxd:
	$(on_lxd) -run '$(lxd_scripts)|$(lxd_suites)'

test-cluster:
	$(on_lxd) -run '^TestLabLXDCluster$$'

on_incus = PATH="/usr/libexec/incus:$$PATH" LXD_LAB_DIR="$${TMPDIR:-/tmp}/incus-lab" $(on_lxd)
test-incus:
	$(on_incus) -run '$(lxd_scripts)'

test-slow: tools peers
	PATH="$$PATH:$(CURDIR)/.tools/peers/bin" .ci/labs run go test -vet=off -timeout 1h -count 1 -parallel 3 -tags lab -run '^TestSlow' ./cmd/plan/e2e
	$(on_incus) -run '$(lxd_suites)'

kills = .ci/labs run go test -vet=off -timeout 3h -count 1 -v -parallel 8 -tags lab ./cmd/plan/e2e -soak.seed $(SEED)
soak: test-slow
	$(kills) -run Soak -soak.all
	go test -vet=off -timeout 2h -count 1 ./executor -exhaustive
	go test -vet=off -timeout 2h -count 1 -run DECORT ./cmd/plan/e2e -decort.all

sweep:
	$(kills) -run ^TestSweep

walk:
	LABS=lxd $(kills) -run '^TestLabWalk$$' -walk.steps $(STEPS)

packets:
	LABS=lxd $(kills) -run '^TestLabPackets$$' -packets.rounds 20

# Go takes one fuzzer at a time.
fuzz:
	grep -rHoE --include='*_test.go' '^func Fuzz\w+' cmd compiler executor planner schema | while IFS=': ' read -r file _ name; do \
		go test -vet=off -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x "./$${file%/*}" || exit; \
	done

# This build of Firefox does not find its libraries by itself.
test-browser: .tools/browser-$(subst =,-,$(subst $() ,_,$(CONDA_BROWSER)))
	PATH="$(CURDIR)/.tools/browser/bin:$$PATH" LD_LIBRARY_PATH="$(CURDIR)/.tools/browser/lib" \
		go test -vet=off -timeout 5m -count 1 -tags lab -run '^TestBrowser$$' ./planner/render

test-install:
	.ci/test-install

# GitHub's key concurrency.queue is newer than this actionlint.
lint: tools .tools/golangci-lint-$(GOLANGCI_LINT)
	golangci-lint run $(packages)
	go vet -tags lab $(packages)
	go mod tidy -diff
	$(sources) | xargs awk 'FNR == 1 && /^#!.*sh$$/ { print FILENAME }' | xargs shellcheck
	ruff check --no-cache --extend-select ANN,B,I,UP .
	$(sources) '*.yml' '*.yaml' | xargs grep -l '^jobs:' | xargs actionlint -ignore 'unexpected key "queue"'

update:
	go test -vet=off $(call testing,flag\.Bool."update") -update

bench: build tools peers
	go test -vet=off -c -o bin/executor.test ./executor
	go build -o bin/bench ./testdata/bench
	PATH="$$PATH:$(CURDIR)/.tools/peers/bin" LABS="$(sort $(filter lxd openstack,$(patsubst live,lxd,$(ROWS:files=lxd))))" .ci/labs run bin/bench $(BENCH) $(ROWS)

dist:
	.ci/dist $(VERSION) $(TARGETS)

tools: .tools/conda-$(subst =,-,$(subst $() ,_,$(CONDA_TOOLS)))

.tools/conda-%:
	@command -v micromamba >/dev/null || { echo "install micromamba: it fetches $(CONDA_TOOLS)" >&2; exit 1; }
	rm -rf .tools/conda .tools/conda-*
	micromamba create -qy -p "$(CURDIR)/.tools/conda" -c conda-forge $(CONDA_TOOLS)
	touch $@

peers: .tools/peers-$(subst =,-,$(subst $() ,_,$(CONDA_PEERS)))
ifneq ($(filter lxd files fleet,$(ROWS)),)
	command -v ansible-playbook >/dev/null || { apt-get update -q && DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends ansible; }
endif

.tools/peers-%:
	rm -rf .tools/peers .tools/peers-*
	micromamba create -qy -p "$(CURDIR)/.tools/peers" -c conda-forge $(CONDA_PEERS)
	touch $@

.tools/browser-%:
	rm -rf .tools/browser .tools/browser-*
	micromamba create -qy -p "$(CURDIR)/.tools/browser" -c conda-forge $(CONDA_BROWSER)
	touch $@

.tools/golangci-lint-%:
	GOBIN="$(CURDIR)/.tools/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
	touch $@

clean:
	rm -rf bin dist .tools
