"""The measures of a model check."""
