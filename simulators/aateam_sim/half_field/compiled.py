"""Compiles the match, whose modules are all plain Python, into one cached function."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
from numba.extending import register_jitable

from aateam_core import half_field, simulator, skills
from aateam_sim.half_field import match
from aateam_sim.half_field.match import step_lanes

# Nothing allocates, so arrays need no reference counts.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def _modules(module: ModuleType | None, found: set[ModuleType]) -> set[ModuleType]:
    """Add a module of this project to `found`, with every other whose functions it imports."""
    if module is not None and module not in found and module.__name__.startswith("aateam_"):
        found.add(module)
        for _, function in inspect.getmembers(module, inspect.isfunction):
            _modules(inspect.getmodule(function), found)
    return found


def _compile() -> Callable[..., object]:
    modules = _modules(skills, _modules(match, {half_field, simulator}))
    for module in modules:
        for function in vars(module).values():
            if isinstance(function, FunctionType) and function.__module__ == module.__name__:
                register_jitable(**_OPTIONS)(function)
    sources = sorted(Path(inspect.getfile(module)).read_bytes() for module in modules)
    version = int.from_bytes(hashlib.sha256(b"".join(sources)).digest()[:7])

    # Numba checks only this file for changes, but it also keys its cache on a closure's values.
    def step(*arguments: Any) -> int:
        step_lanes(*arguments)
        return version

    compiled: Callable[..., object] = numba.njit(cache=True, nogil=True, **_OPTIONS)(step)
    return compiled


step = _compile()
