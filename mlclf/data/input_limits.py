"""Limits on input, far above real use, so that a damaged file is refused before it fills memory."""

MAX_LINE = 64 * 2**20  # characters in a line, a cell or a JSON record
MAX_NESTING = 100  # levels in a JSON record
MAX_UNPACKED = 16 * 2**30  # bytes that a gzip or xlsx file may unpack to
MAX_GROWTH = 200  # times its packed size that it may grow to (text grows 3 to 10 times)
ALWAYS_UNPACKED = 16 * 2**20  # bytes that are unpacked whatever the growth
MAX_LABELS = 100_000  # distinct labels
