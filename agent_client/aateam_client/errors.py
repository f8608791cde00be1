"""What a connection raises."""

from aateam_core.errors import AateamError


class UnreachableError(AateamError):
    """No server answered."""


class RefusedError(AateamError):
    """The server turned the stream or a new agent away."""


class BadStepError(AateamError):
    """The step was malformed. The episode goes on with the next one."""
