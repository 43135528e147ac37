"""The page that shows why a reader answered as it did, and the report on where it fails."""

# `models` leaves TensorFlow alone only if it is imported now, while `python -m` is looking for the command.
import models.cli  # noqa: F401
