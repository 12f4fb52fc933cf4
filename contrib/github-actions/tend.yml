# Tends this one repository once a day. Put this in .github/workflows/.
#
# Variable: GREENKEEP_SOURCE, the git URL that greenkeep is built from.
# Secrets: GREENKEEP_TOKEN, a personal or App token, since what the built-in token pushes starts no CI;
# and ANTHROPIC_API_KEY. Without that key, add --no-model.
name: greenkeep
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: greenkeep
jobs:
  tend:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - name: Install
        env:
          SOURCE: ${{ vars.GREENKEEP_SOURCE }}
        run: |
          cargo install --locked --git "${SOURCE:?set the variable GREENKEEP_SOURCE}" greenkeep
          npm install --global @anthropic-ai/claude-code
      - name: Tend
        env:
          FORGE: github
          FORGE_TOKEN: ${{ secrets.GREENKEEP_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        # 75 is an outage, which the next run makes up for.
        run: |
          printf '[[forges]]\nkind = "%s"\nurl = "%s"\ntoken_env = "FORGE_TOKEN"\n' "$FORGE" "$GITHUB_SERVER_URL" > greenkeep.toml
          greenkeep --push --config greenkeep.toml "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" || test $? = 75
