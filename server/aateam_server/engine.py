"""Runs a bundle's ONNX graphs."""

from dataclasses import dataclass
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from aateam_core.errors import AateamError
from aateam_server.bundle import Bundle, damaged

Feeds = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Runtime:
    provider: str = "CPUExecutionProvider"
    threads: int = 1
    """onnxruntime's own default takes every core of the host, whatever the container's limit."""


class Graph:
    def __init__(self, bundle: Bundle, file: str, runtime: Runtime) -> None:
        providers = onnxruntime.get_available_providers()
        if runtime.provider not in providers:
            raise AateamError(
                f"This onnxruntime has no provider {runtime.provider!r}. Use one of: {', '.join(providers)}."
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = runtime.threads
        options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Batch sizes vary, and a memory plan would be kept for each one.
        options.enable_mem_pattern = False
        options.log_severity_level = 4
        model = bundle.file(file)
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=[runtime.provider])
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise damaged(bundle.name, f"{file} does not load ({str(error).splitlines()[0]})") from None
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Feeds) -> list[NDArray[Any]]:
        """Return the graph's outputs in its own order."""
        outputs: list[NDArray[Any]] = self._session.run(self._outputs, inputs)
        return outputs
