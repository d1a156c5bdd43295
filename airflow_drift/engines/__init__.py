"""Engines read sources and answer requests for summaries."""
