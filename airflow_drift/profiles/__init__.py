"""What is known of a table: its summaries, and how they are merged, redacted and stored."""
