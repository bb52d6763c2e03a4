"""Multi-label classification of Chinese and English text, tuned by particle swarms."""
