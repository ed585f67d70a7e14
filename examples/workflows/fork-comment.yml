# Second of two: posts the report that fork-check.yml saved. It takes effect once it is on the default
# branch. It holds a write token, so it must never check out or run the pull request's code.
name: ragguard comment

on: # zizmor: ignore[dangerous-triggers] the report is read as data, and nothing else comes from the fork
  workflow_run:
    workflows: [ragguard check]
    types: [completed]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}

jobs:
  comment:
    if: ${{ github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled' }}
    runs-on: ubuntu-latest
    permissions:
      actions: read # to download the report
      pull-requests: write
    steps:
      - run: pipx install git+https://github.com/OWNER/ragguard@main
      - uses: actions/download-artifact@v8
        continue-on-error: true # with no report, the next step says so in the comment
        with:
          name: ragguard-report
          path: ${{ runner.temp }}/download
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - run: ragguard comment "$RUNNER_TEMP/download/ragguard-report.json" --manifest ragguard.yaml
        env:
          GITHUB_TOKEN: ${{ github.token }}
