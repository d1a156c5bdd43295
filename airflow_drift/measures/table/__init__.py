"""Measures of a table's shape: its columns, its rows, and what the policy expects of them."""
