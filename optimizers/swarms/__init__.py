"""Swarms over arrays, and the parts that they are made of."""
