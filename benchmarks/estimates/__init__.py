"""Metrics estimated without labels, beside NannyML's."""
