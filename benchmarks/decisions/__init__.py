"""How often the default policy is right, beside its peers."""
