# Works this project's labelled tickets. Include this in .gitlab-ci.yml, and add a pipeline schedule.
#
# CI/CD variables: GREENKEEP_SOURCE, the git URL that greenkeep is built from; and, masked and protected,
# GITLAB_TOKEN and ANTHROPIC_API_KEY. The image must also have what the project's tests need.
greenkeep-tickets:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  needs: []
  resource_group: greenkeep
  timeout: 2h
  variables:
    GIT_STRATEGY: empty
    XDG_STATE_HOME: $CI_PROJECT_DIR/state
  script:
    - apt-get update && apt-get install --yes --no-install-recommends npm pipx
    - pipx install uv
    - npm install --global @anthropic-ai/claude-code
    - cargo install --locked --git "${GREENKEEP_SOURCE:?set this variable}" greenkeep
    - printf '[[forges]]\nkind = "gitlab"\nurl = "%s"\ntoken_env = "GITLAB_TOKEN"\n' "$CI_SERVER_URL" > greenkeep.toml
    # 75 is an outage, which the next run makes up for.
    - greenkeep --push --only ticket --config greenkeep.toml "$CI_PROJECT_URL" || test $? = 75
  artifacts:
    name: greenkeep-audit-trail
    when: always
    access: developer
    expire_in: 30 days
    paths:
      - state/greenkeep/runs
