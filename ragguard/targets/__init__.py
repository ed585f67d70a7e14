"""Targets turn cases into traces: built-in retrievers, saved traces, or the user's own app."""
