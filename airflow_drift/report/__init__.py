"""A run as text and as HTML."""
