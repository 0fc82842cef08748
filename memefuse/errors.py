"""Telling the user what is wrong."""

import sys
from collections.abc import Sequence


class InputError(ValueError):
    """Bad data, params or files. The message is one line that names the file, row or key, and how to mend it."""


def some(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:12]) + (", ..." if len(names) > 12 else "")


def warn(*messages: str) -> None:
    for message in messages:
        print(f"warning: {message}", file=sys.stderr)
