# Reviews each pull request, runs the approved plan on merge, and looks for drift every night.
# Give each environment the secret PLAN_STATE and its platforms' credentials, and limit it to the branch main.
name: plan

on:
  # The workflow, the script, the policy and the waivers are those of the base
  # branch. The pull request's spec is compiled, and none of its code is run.
  pull_request_target:
    branches: [main]
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      environment:
        description: Where to run the plan
        type: environment
        required: true
      digest:
        description: The digest from the fresh review
        required: true

permissions: {}

env:
  PLAN_VERSION: latest # pin it: review and exec must use the same version
  PLAN_SPEC: .
  PLAN_POLICY: policy

jobs:
  review:
    if: github.event_name == 'pull_request_target'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        environment: [staging, prod]
    concurrency:
      group: plan-review-${{ matrix.environment }}-${{ github.event.number }}
      cancel-in-progress: true
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
          cache: false
      - run: go install "github.com/plan/plan/cmd/plan@$PLAN_VERSION"
      - run: sh ci/plan.sh review "$ENVIRONMENT" "$REQUEST" "$COMMIT"
        env:
          ENVIRONMENT: ${{ matrix.environment }}
          REQUEST: ${{ github.event.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          FORGE_TOKEN: ${{ github.token }}

  deploy:
    if: github.event_name != 'pull_request_target'
    runs-on: ubuntu-latest # or a runner of your own that reaches the servers
    strategy:
      fail-fast: ${{ github.event_name != 'schedule' }}
      max-parallel: 1
      matrix:
        environment: ${{ fromJSON(inputs.environment && format('["{0}"]', inputs.environment) || '["staging", "prod"]') }}
    environment: ${{ matrix.environment }}
    concurrency: plan-deploy-${{ matrix.environment }}
    permissions:
      contents: write # for the state export, on the branch plan-state/ENVIRONMENT
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
          cache: false
      - run: go install "github.com/plan/plan/cmd/plan@$PLAN_VERSION"
      - run: sh ci/plan.sh "$STEP" "$ENVIRONMENT" "$BASE" "$DIGEST"
        env:
          STEP: ${{ github.event_name == 'schedule' && 'check' || 'exec' }}
          ENVIRONMENT: ${{ matrix.environment }}
          BASE: ${{ github.event.before || github.sha }}
          DIGEST: ${{ inputs.digest }}
          FORGE_TOKEN: ${{ github.token }}
          PLAN_STATE: ${{ secrets.PLAN_STATE }}
          # Add the platforms' credentials and the spec's secrets here.
