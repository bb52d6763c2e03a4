"""Limits on input, far above real use, so that a damaged file is refused before it fills memory."""

MAX_LINE = 64 * 2**20  # characters in a line, a cell or a JSON record
MAX_NESTING = 100  # levels in a JSON record
MAX_UNPACKED = 4 * 2**30  # bytes that a gzip or xlsx file may unpack to
MAX_LABELS = 100_000  # distinct labels
