"""The names of a domain's features, actions and outcomes."""

from dataclasses import dataclass

NO_ACTION = -1


@dataclass(frozen=True)
class Spec:
    features: tuple[str, ...]
    actions: tuple[str, ...]
    outcomes: tuple[str, ...] = ()
    """The ways in which an episode ends, success first. Empty for a policy, which never sees them."""
    visible_teammates: int = 0
    """How many teammates' actions a step shows."""
