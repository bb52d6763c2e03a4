"""One short file per architecture, and the layers they share."""
