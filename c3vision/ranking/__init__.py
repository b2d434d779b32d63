"""From evidence to a ranking, the next block, and the decision to stop."""
