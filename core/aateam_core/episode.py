"""A finished episode: what the play loop yields and what a recording holds."""

from dataclasses import dataclass

from aateam_core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, slots=True)
class Episode:
    """One row a step. A user's recording may lack the optional parts."""

    state: Floats  # [steps, features]
    action: Ints  # [steps]
    outcome: str
    legal: Bools | None = None  # [steps, actions]
    reward: Floats | None = None  # [steps]
    teammate: str | None = None
    teammate_actions: Ints | None = None  # [steps, visible teammates]
    probabilities: Floats | None = None  # [steps, actions]
    belief: Floats | None = None  # [steps, experts]
    attention: Floats | None = None  # [steps, window], the latest state first

    def __len__(self) -> int:
        return len(self.action)
