"""The package's exception."""


class Error(RuntimeError):
    """The driver cannot be used. The message says what to do."""

    __module__ = "swrast"
