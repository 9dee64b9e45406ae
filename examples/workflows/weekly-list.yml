# Keeps a blocklist current. Copy it to .github/workflows/ in a repository that has a sites.txt, and
# set the repository variable TRACKHOUND_GIT to trackhound's git URL. Subscribers fetch
# list/blocklist.txt or list/hosts.txt. A crawl that sees far less than the last one fails, and
# leaves the list as it was.
name: Weekly list

on:
  schedule:
    - cron: '17 3 * * 1'
  workflow_dispatch:

permissions:
  contents: write

concurrency: weekly-list

env:
  TRACKHOUND_GIT: ${{ vars.TRACKHOUND_GIT }}
  TRACKHOUND_TAG: v0.2.3

jobs:
  update:
    # It has Rust and Chrome. Its Chromium, which trackhound would prefer, cannot start a sandbox.
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/trackhound
          key: trackhound-${{ env.TRACKHOUND_TAG }}-ubuntu-24.04
      - name: Install trackhound
        if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$TRACKHOUND_GIT" --tag "$TRACKHOUND_TAG" trackhound
      # crawl.db holds cookies and whole addresses, so it stays out of the repository.
      - name: Crawl, and make the list
        run: |
          previous=()
          if [ -e list/rules.json ]; then previous=(--previous list); fi
          trackhound generate sites.txt --browser google-chrome --out "$RUNNER_TEMP/week" \
            "${previous[@]}" >>"$GITHUB_STEP_SUMMARY"
          mkdir -p list
          cp "$RUNNER_TEMP"/week/{blocklist.txt,rules.json,review.csv} list/
          trackhound export "$RUNNER_TEMP/week" --format hosts >list/hosts.txt
      - name: Publish it
        run: |
          git add list
          git -c user.name=trackhound -c user.email=trackhound@example.invalid commit -m 'Update the list'
          git push
