"""Real tables replayed period by period: how often a good period blocks, and a planted fault does not."""
