"""From files and text to batches of numbers."""
