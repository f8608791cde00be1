"""The encoders or the decoders of all the paper's networks, with each slot's hidden states.

A layer's product with its hidden state, here called its carry, is half of its work and needs no new input.
An agent that decides alone has its carries computed ahead, which halves its wait. A batch computes them as
it goes, because to store and fetch them would take longer.
"""

from collections.abc import Sequence

from aateam_core.arrays import Floats, Ints
from aateam_server.bundle import Bundle
from aateam_server.engine import Feeds, Graph, Runtime
from aateam_server.methods.window import untouched_zeros


class Gru:
    def __init__(
        self, bundle: Bundle, name: str, slots: int, layers: int, width: int, runtime: Runtime
    ) -> None:
        self._whole, self._carries, self._rest = (
            Graph(bundle, f"{name}{part}.onnx", runtime) for part in ("", "_carries", "_rest")
        )
        networks = len(bundle.manifest.experts)
        self._hidden = {f"hidden_{n}": untouched_zeros(slots, networks, width) for n in range(layers)}
        self._ahead: dict[int, Feeds] = {}
        """By slot: its hidden states with their carries."""

    def step(self, slots: Ints, feeds: Feeds) -> list[Floats]:
        """Return each layer's new hidden state [rows, networks, width], then the graph's other outputs."""
        if len(slots) == 1 and (ahead := self._ahead.get(slots[0])):
            return self._rest.run(feeds | ahead)
        return self._whole.run(feeds | {name: store[slots] for name, store in self._hidden.items()})

    def commit(self, slots: Ints, hidden: Sequence[Floats | float]) -> None:
        for store, values in zip(self._hidden.values(), hidden, strict=True):
            store[slots] = values
        for slot in slots.tolist() if self._ahead else ():
            self._ahead.pop(slot, None)

    def clear(self, slots: Ints) -> None:
        self.commit(slots, [0.0] * len(self._hidden))

    def work_ahead(self, slot: int) -> None:
        hidden = {name: store[slot : slot + 1] for name, store in self._hidden.items()}
        carries = self._carries.run(hidden)
        self._ahead[slot] = hidden | {f"carry_{layer}": carry for layer, carry in enumerate(carries)}
