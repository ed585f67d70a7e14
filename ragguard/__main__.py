"""Lets `python -m ragguard` stand in for the command."""

from ragguard.cli.main import run

run()
