# Tends a fleet on throwaway runners, in three shards. Put this in .github/workflows/ of a private
# repository, beside a greenkeep.toml that lists the repositories as owner/name.
#
# GREENKEEP_TOKEN must be a personal or App token: what the built-in token pushes starts no CI.
# GREENKEEP_SOURCE is a repository variable: the git URL that greenkeep is built from.
name: greenkeep
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
# Two runs of one shard must not overlap.
concurrency: greenkeep
jobs:
  tend:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - name: Install
        env:
          SOURCE: ${{ vars.GREENKEEP_SOURCE }}
        run: |
          cargo install --locked --git "$SOURCE" greenkeep
          npm install --global @anthropic-ai/claude-code
      - name: Tend
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          TZ: UTC
          GH_TOKEN: ${{ secrets.GREENKEEP_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GREENKEEP_TG_BOT_TOKEN: ${{ secrets.GREENKEEP_TG_BOT_TOKEN }}
          GREENKEEP_TG_CHAT_ID: ${{ secrets.GREENKEEP_TG_CHAT_ID }}
        # 75 is an outage, which the next run makes up for.
        run: greenkeep --push --config greenkeep.toml --shard "$SHARD" || test $? = 75
