# The gate on pull requests, the merge queue and the main branch.
name: ragguard

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions: {}

# A newer commit cancels the run for the one before it.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: true # in a private repository, fetching the base commit needs them
      - uses: OWNER/ragguard@main
