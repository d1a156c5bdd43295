"""The built-in measures, one module a family."""
