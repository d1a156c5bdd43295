"""Measures of numeric columns."""
