"""Finds and validates ragguard.yaml."""
