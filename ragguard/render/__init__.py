"""Draws a report as text, Markdown, JSON, JUnit or HTML. Decides nothing."""
