"""Choosing terms by bootstrap voting."""
