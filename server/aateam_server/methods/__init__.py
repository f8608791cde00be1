"""The decision methods, by the name that a manifest gives."""

import pkgutil
from collections.abc import Callable

from aateam_core.errors import AateamError
from aateam_server.bundle import Bundle
from aateam_server.engine import Runtime
from aateam_server.methods.base import Method

# Imported on use, so that a server pays only for the libraries that its bundles need.
METHODS = {
    "aateam": "aateam:Aateam",
    "adaptive": "adaptive:Adaptive",
    "forecaster": "forecaster:Forecaster",
    "plastic": "plastic:Plastic",
    "pomdp": "pomdp:Pomdp",
}


def load_method(bundle: Bundle, slots: int, runtime: Runtime | None = None) -> Method:
    name = bundle.manifest.method
    if name not in METHODS:
        raise AateamError(
            f"Bundle {bundle.name} uses the method {name!r}, but this aateam knows only "
            f"{', '.join(METHODS)}. Upgrade aateam."
        )
    method: Callable[[Bundle, int, Runtime], Method] = pkgutil.resolve_name(f"{__name__}.{METHODS[name]}")
    return method(bundle, slots, runtime or Runtime())
