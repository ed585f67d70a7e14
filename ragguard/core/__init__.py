"""The data that passes between stages, and the text rules that all of them share."""
