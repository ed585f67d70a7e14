"""Pure scoring of one trace."""
