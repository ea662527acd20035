"""The failure that devices and files are expected to meet."""


class RigError(Exception):
    """A device or a file that cannot be used. The message is one sentence: the cause and the remedy."""
