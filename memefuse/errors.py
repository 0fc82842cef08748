"""The one error that users can mend."""


class InputError(ValueError):
    """Bad data, params or files. The message is one line that names the file, row or key, and how to mend it."""
