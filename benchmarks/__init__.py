"""Measurements that anyone can repeat from a clone. They are not installed."""

import models.cli  # noqa: F401 (while `python -m` starts, this import leaves TensorFlow for later)
