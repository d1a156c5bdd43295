"""Estimates and a policy in, findings and advice out."""
