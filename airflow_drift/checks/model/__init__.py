"""The model check: from counts of labels and predictions to findings."""
