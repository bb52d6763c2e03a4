"""Searches made of separate trials: ask and tell, the journal, and workers."""
