"""The outside world: files, git, HTTP and the environment."""
