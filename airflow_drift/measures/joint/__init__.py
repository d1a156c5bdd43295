"""Measures of whole rows: the features against one another, against the target, and against the side."""
