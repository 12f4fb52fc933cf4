# Holds every greenkeep/* branch to the target branch's policy. Include this in .gitlab-ci.yml, and turn on
# "Pipelines must succeed". GREENKEEP_SOURCE is a CI/CD variable: the git URL that greenkeep is built from.
#
# A merge request's pipeline reads the branch's own .gitlab-ci.yml. So that a branch cannot drop this job,
# keep the project's CI/CD configuration file in another project.
greenkeep-verify:
  image: rust:1
  rules:
    - if: $CI_MERGE_REQUEST_SOURCE_BRANCH_NAME =~ /^greenkeep\//
  # The project's default scripts could run the branch's code.
  inherit:
    default: false
  needs: []
  variables:
    GIT_DEPTH: "0"
  script:
    # Outside the checkout, whose files could otherwise configure cargo.
    - (cd / && cargo install --locked --git "${GREENKEEP_SOURCE:?set this variable}" greenkeep)
    - git config --global --add safe.directory "*"
    - base=$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
    - git fetch origin "+refs/heads/$base:refs/remotes/origin/$base"
    - greenkeep verify --base "origin/$base" --branch "$CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"
