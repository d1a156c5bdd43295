"""Measures of columns with levels."""
