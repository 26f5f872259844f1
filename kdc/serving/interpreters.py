"""Running a LiteRT model, from any number of threads."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter


class Interpreters:
    """An interpreter serves one call at a time, so there are as many as there have been calls at once.

    The first shares each op among `threads`. The others, which find the cores busy, do not.
    """

    def __init__(self, model: bytes, threads: int = 1) -> None:
        self._model = model
        self._idle = [_Runner(self._model, threads)]

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, np.ndarray]:
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = _Runner(self._model)
        outputs = runner(inputs)
        self._idle.append(runner)
        return outputs


class _Runner:
    """Unlike LiteRT's signature runner, it allocates tensors again only when an input's shape has changed."""

    def __init__(self, model: bytes, threads: int = 1) -> None:
        self._interpreter = Interpreter(model_content=model, num_threads=threads)
        signature = self._interpreter.get_signature_runner()
        self._inputs = [
            (name, own["index"], own["dtype"]) for name, own in signature.get_input_details().items()
        ]
        self._outputs = [(name, own["index"]) for name, own in signature.get_output_details().items()]
        self._shapes: list[Any] = [None] * len(self._inputs)

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, np.ndarray]:
        interpreter = self._interpreter
        arrays = [(index, np.asarray(inputs[name], dtype, "C")) for name, index, dtype in self._inputs]
        if (shapes := [array.shape for _, array in arrays]) != self._shapes:
            for (index, array), old in zip(arrays, self._shapes, strict=True):
                if array.shape != old:
                    interpreter.resize_tensor_input(index, array.shape)
            interpreter.allocate_tensors()
            self._shapes = shapes
        for index, array in arrays:
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return {name: interpreter.get_tensor(index) for name, index in self._outputs}
