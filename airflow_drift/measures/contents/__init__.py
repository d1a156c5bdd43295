"""Measures of times, identifiers, text and vectors, whose values are not kept."""
