# Holds every greenkeep/* branch to the base branch's policy. Put this in .github/workflows/ and make
# `verify` a required check. GREENKEEP_SOURCE is a repository variable: the git URL that greenkeep is built from.
#
# pull_request_target runs the base's copy of this file, so a branch cannot switch its own check off.
# Add no step that builds or runs the checked-out code.
name: greenkeep verify
on:
  pull_request_target:
    types: [opened, reopened, synchronize, edited]
permissions:
  contents: read
jobs:
  verify:
    # A skipped job counts as passed. greenkeep opens no pull request from a fork.
    if: startsWith(github.head_ref, 'greenkeep/') && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # Before the checkout, whose files could otherwise configure cargo.
      - name: Install
        env:
          SOURCE: ${{ vars.GREENKEEP_SOURCE }}
        run: cargo install --locked --git "${SOURCE:?set the variable GREENKEEP_SOURCE}" greenkeep
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - name: Verify
        run: greenkeep verify --base "$GITHUB_BASE_REF" --branch "$GITHUB_HEAD_REF"
