"""Databases and DataFrames in, profiles out."""
