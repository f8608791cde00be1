"""The error that users see."""

from collections.abc import Sequence


class AateamError(Exception):
    """Something that the user can mend. The message is one line: the cause, then the mend."""


def listing(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
