"""The `[environment]` table of a user's file, and the user's code that it names."""

import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import Field, JsonValue, model_validator

from aateam_core.config import Config
from aateam_core.errors import AateamError


class Environment(Config):
    make: str
    """The import path of what returns the ParallelEnv."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    agent: str | int
    """The agent that we control. The teammate plays all the others."""
    past: dict[str, str] = Field(min_length=1)
    """The teammates to train beside: a name, and the import path of a policy."""
    new: dict[str, str] = Field(default_factory=dict)
    """Likewise, those that are held out."""
    features: tuple[str, ...] | None = None
    actions: tuple[str, ...] | None = None
    success_return: float | None = None
    """The return from which an episode is a success. By default, one that terminates is."""
    max_steps: int = Field(default=1000, ge=1)
    """Truncates an episode, so that an environment with no limit of its own cannot hang a run."""

    @model_validator(mode="after")
    def _new_teammates_are_new(self) -> Self:
        for name, path in self.new.items():
            if name in self.past or path in self.past.values():
                raise ValueError(f"the teammate {name!r} is both past and new")
        return self


def load(import_path: str, folder: Path) -> Callable[..., Any]:
    """Import `module:name`. Modules in `folder` come first, as they do beside a script."""
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    with blaming(
        f"Importing {import_path!r}", f"Write it as module:name, for a module installed or in {folder}."
    ):
        found: Callable[..., Any] = pkgutil.resolve_name(import_path)
    if not callable(found):
        raise AateamError(f"{import_path!r} is not a function or a class. Name one, as module:name.")
    return found


@contextmanager
def blaming(doing: str, mend: str = "") -> Iterator[None]:
    """Turn a fault in the user's code into one line that says where it was raised."""
    try:
        yield
    except AateamError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        ours = Path(frame.filename).parent == Path(__file__).parent or frame.filename.startswith("<frozen")
        place = "" if ours or frame.filename == pkgutil.__file__ else f" at {frame.filename}:{frame.lineno}"
        cause = " ".join(str(error).split())
        raise AateamError(f"{doing} raised {type(error).__name__}{place}: {cause}. {mend}".strip()) from error
