"""The sizes past which a row is refused, with a reason."""

QUESTION_WORDS = 256
QUESTION_CHARACTERS = 10_000
CONTEXT_CHARACTERS = 2_000_000
BATCH_ROWS = 4096  # in one request to an export; the Python call takes any number, a part at a time
SEARCH_CHARACTERS = 100_000_000  # over all the documents of one search
TOP_K = 1000
