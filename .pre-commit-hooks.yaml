# always_run, because pre-commit would skip a commit that only deletes files.
# `ragguard hook` ends at once when the commit touches no manifest.
- id: ragguard-validate
  name: ragguard validate
  description: Checks each touched manifest and lints its test set.
  entry: ragguard hook validate
  language: python
  always_run: true
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: ragguard-check
  name: ragguard check
  description: Scores the offline suites of each touched manifest, and stops a commit that makes a case worse.
  entry: ragguard hook check
  language: python
  always_run: true
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
