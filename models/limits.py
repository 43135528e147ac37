"""The sizes past which a row is refused, with a reason."""

QUESTION_WORDS = 256
QUESTION_CHARACTERS = 10_000
CONTEXT_CHARACTERS = 2_000_000
BATCH_ROWS = 4096  # in one request to an export; the Python call takes any number, a part at a time
TOTAL_CHARACTERS = 50_000_000  # over the documents of a search; as bytes, over a request's contexts
TOP_K = 1000
