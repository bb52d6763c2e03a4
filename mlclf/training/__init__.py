"""Batches, the optimiser and the one trainer that every network uses."""
