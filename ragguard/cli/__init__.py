"""The ragguard command."""
