"""YAML and JSON Schema with line numbers, for the manifest and rows alike."""
