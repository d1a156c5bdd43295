"""The drift check: from the profiles of two sides to findings that are yet to be judged."""
