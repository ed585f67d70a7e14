"""Pure comparison of results with the baseline and the base commit."""
