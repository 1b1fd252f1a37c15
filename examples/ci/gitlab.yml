# Reviews each merge request, runs the approved plan on merge, and looks for drift on a schedule.
#
# Variables to set:
#   FORGE_TOKEN   a project access token with the role Reporter and the scope api, to comment
#   PUSH_TOKEN    protected: one with write_repository, for the branches plan-state/*
#   PLAN_STATE    protected, for each environment; likewise the platforms' credentials
#
# To run a plan from a fresh review, start a pipeline with ONLY_ENVIRONMENT and DIGEST.
variables:
  PLAN_VERSION: latest # pin it: review and exec must use the same version
  PLAN_SPEC: .
  PLAN_POLICY: policy
  GIT_DEPTH: "0"

.plan:
  image: golang:1.27
  parallel:
    matrix:
      - ENVIRONMENT: [staging, prod]
  before_script:
    - apt-get update -qq && apt-get install -qq -y jq
    - go install "github.com/plan/plan/cmd/plan@$PLAN_VERSION"

plan-review:
  extends: .plan
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # The script, the policy and the waivers are those of the target branch.
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git checkout --quiet --force FETCH_HEAD
    - sh ci/plan.sh review "$ENVIRONMENT" "$CI_MERGE_REQUEST_IID" "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"

plan-deploy:
  extends: .plan
  stage: deploy
  environment: $ENVIRONMENT
  resource_group: plan-$ENVIRONMENT
  rules:
    - if: $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
      when: never
    - if: $CI_PIPELINE_SOURCE == "push" || $CI_PIPELINE_SOURCE == "schedule"
    - if: $DIGEST && $ONLY_ENVIRONMENT == $ENVIRONMENT
  script:
    - git remote set-url --push origin "https://plan:$PUSH_TOKEN@$CI_SERVER_FQDN/$CI_PROJECT_PATH.git"
    - |
      case $CI_PIPELINE_SOURCE in
      schedule) sh ci/plan.sh check "$ENVIRONMENT" ;;
      push) sh ci/plan.sh exec "$ENVIRONMENT" "$CI_COMMIT_BEFORE_SHA" ;;
      *) sh ci/plan.sh exec "$ENVIRONMENT" HEAD "$DIGEST" ;;
      esac
