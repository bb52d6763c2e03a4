"""Finding rows whose labels are probably wrong, and applying a person's corrections."""
