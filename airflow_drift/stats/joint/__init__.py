"""The columns taken together, from a sample of whole rows."""
