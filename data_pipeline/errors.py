"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """A file, setting or argument that cannot be used. Commands print the message, which is one line."""
