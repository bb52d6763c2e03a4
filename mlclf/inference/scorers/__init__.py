"""A file for each kind of trained member: arrays, and functions from texts to logits."""
