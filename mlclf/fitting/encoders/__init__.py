"""Pretrained encoders: choosing one, fetching it and converting it."""
