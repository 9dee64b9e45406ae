# Fails when a site gains a tracker, or tracks a visitor who has refused. Copy it to
# .github/workflows/, and set the repository variables TRACKHOUND_GIT to trackhound's git URL and
# SITE to the page. Commit what is there today as the baseline:
#
#     trackhound audit https://staging.example.com --format json > audit-baseline.json
name: Tracker audit

on:
  push:
    branches: [main]
  schedule:
    # A tag manager can add a tracker without any commit.
    - cron: '43 5 * * *'
  workflow_dispatch:

permissions:
  contents: read

env:
  TRACKHOUND_GIT: ${{ vars.TRACKHOUND_GIT }}
  TRACKHOUND_TAG: v0.2.3
  SITE: ${{ vars.SITE }}

jobs:
  audit:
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
      - name: Audit the site
        run: >-
          trackhound audit "$SITE" --browser google-chrome --baseline audit-baseline.json
          --fail-on new-tracker,tracking-after-rejection --format html >audit.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: audit
          path: audit.html
