"""Usual variation: how each feature has varied from period to period, and whether test has a precedent."""
