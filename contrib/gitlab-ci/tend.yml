# Tends this one project. Include this in .gitlab-ci.yml, and add a daily pipeline schedule.
#
# CI/CD variables: GREENKEEP_SOURCE, the git URL that greenkeep is built from; and, masked and protected,
# GITLAB_TOKEN and ANTHROPIC_API_KEY. Without that key, add --no-model.
greenkeep:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  needs: []
  resource_group: greenkeep
  timeout: 2h
  variables:
    GIT_STRATEGY: empty
  script:
    - apt-get update && apt-get install --yes --no-install-recommends npm python3-pip
    - npm install --global @anthropic-ai/claude-code
    - cargo install --locked --git "${GREENKEEP_SOURCE:?set this variable}" greenkeep
    - printf '[[forges]]\nkind = "gitlab"\nurl = "%s"\ntoken_env = "GITLAB_TOKEN"\n' "$CI_SERVER_URL" > greenkeep.toml
    # 75 is an outage, which the next run makes up for.
    - greenkeep --push --config greenkeep.toml "$CI_PROJECT_URL" || test $? = 75
