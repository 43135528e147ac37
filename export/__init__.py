"""A reader as a SavedModel that a stock TensorFlow Serving runs: see `export.publishing.publish`."""

import models.cli  # noqa: F401 (while `python -m export` starts, this import leaves TensorFlow for later)
