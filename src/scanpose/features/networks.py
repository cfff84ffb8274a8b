"""Running a stored network, with no PyTorch."""

import onnxruntime

from scanpose.geometry import Array


class OnnxNetwork:
    """A serialised ONNX graph with one input. Threads can share one, and each call uses one core."""

    def __init__(self, graph: bytes) -> None:
        """Raises ValueError if the bytes are no graph that can be run."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no base of their own.
            raise ValueError(str(error)) from error
        self.graph, self._input = graph, self._session.get_inputs()[0].name

    def run(self, values: Array, *outputs: str) -> list[Array]:
        """The named outputs for a float32 input."""
        return list(self._session.run(outputs, {self._input: values}))
