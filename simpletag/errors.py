"""The one exception type that users are meant to read."""


class SimpleTagError(ValueError):
    """Bad input or settings. The message says where the problem is and what to do."""
