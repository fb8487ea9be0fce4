"""The largest tables the reader accepts. docs/command-line.md states the same figures."""

MAX_BYTES = 2 << 30
MAX_LINES = 50_000_000
MAX_LINE_BYTES = 4 << 20
MAX_COLUMNS = 50_000
MAX_CELLS = 400_000_000

# Real logs shrink up to about 50 times and a gzip bomb 1,000 times. Small files are exempt,
# because a short repetitive table can shrink as far as a bomb and does no harm.
MAX_GZIP_RATIO = 200
GZIP_RATIO_EXEMPT_BYTES = 32 << 20
