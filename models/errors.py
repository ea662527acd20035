"""The failure that numerical code expects."""


class DataError(ValueError):
    """Input that cannot be used. The message is one sentence: the cause and the remedy."""
