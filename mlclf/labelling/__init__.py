"""Keeping a model current: which texts to label next, and whether new texts have drifted."""
