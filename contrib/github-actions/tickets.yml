# Works this repository's labelled tickets on a schedule. Put this in .github/workflows/.
#
# GREENKEEP_SOURCE is a repository variable: the git URL that greenkeep is built from.
# GREENKEEP_TOKEN must be a personal or App token: what the built-in token pushes starts no CI.
# Whoever can read the repository can download the audit trail, with its prompts and test logs.
name: greenkeep tickets
on:
  schedule:
    - cron: "23 6,12 * * 1-5"
  workflow_dispatch:
permissions:
  contents: read
concurrency: greenkeep
jobs:
  tickets:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: astral-sh/setup-uv@v7
      - name: Install
        env:
          SOURCE: ${{ vars.GREENKEEP_SOURCE }}
        run: |
          cargo install --locked --git "${SOURCE:?set the variable GREENKEEP_SOURCE}" greenkeep
          npm install --global @anthropic-ai/claude-code
      - name: Work
        env:
          GH_TOKEN: ${{ secrets.GREENKEEP_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          XDG_STATE_HOME: ${{ runner.temp }}/state
        # 75 is an outage, which the next run makes up for.
        run: greenkeep --push --only ticket "$GITHUB_REPOSITORY" || test $? = 75
      - name: Keep the audit trail
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: greenkeep-audit-trail
          path: ${{ runner.temp }}/state/greenkeep/runs
          if-no-files-found: ignore
          retention-days: 30
