"""Models that are not networks."""
