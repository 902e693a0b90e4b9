"""A model that stays loaded."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from espalier._errors import InputError, error_of
from espalier._inputs import ModelLike, as_array, model_path
from espalier._library import native
from espalier._progress import Listener


@contextmanager
def typed_errors() -> Iterator[None]:
    try:
        yield
    except native.Failed as failed:
        raise error_of(str(failed)) from None


class Model:
    """Runs a model in Espalier's own runtime. Other threads go on meanwhile."""

    def __init__(
        self,
        model: ModelLike,
        *,
        example: object = None,
        engine: str | None = None,
        device: str | None = None,
        threads: int | None = None,
        half: bool = False,
    ) -> None:
        with tempfile.TemporaryDirectory() as saved, typed_errors():
            path = model_path(model, example, Path(saved))
            self._model = native.Model(
                Listener(), model=path, engine=engine, device=device, threads=threads, half=half
            )
        #: Each one's type, by its name, in the model's order.
        self.inputs = {name: np.dtype(kind) for name, kind in self._model.inputs()}
        self.outputs = {name: np.dtype(kind) for name, kind in self._model.outputs()}
        self.device = self._model.device()

    def run(self, *inputs: ArrayLike) -> list[np.ndarray]:
        """Each input has its batch axis, and is normalised already. Gives all the outputs."""
        arrays = [as_array(each) for each in inputs]
        for (name, kind), array in zip(self.inputs.items(), arrays, strict=False):
            if (array.dtype.kind == "f") != (kind.kind == "f"):
                raise InputError(
                    f"input '{name}' takes {kind}, and is given {array.dtype}\n"
                    "  convert it, with the normalisation that the model was trained with"
                )
        with typed_errors():
            outputs = self._model.run([np.ascontiguousarray(each, np.float32) for each in arrays])
        kinds = self.outputs.values()
        return [each.astype(kind, copy=False) for each, kind in zip(outputs, kinds, strict=True)]

    def __call__(self, *inputs: ArrayLike) -> np.ndarray | tuple[np.ndarray, ...]:
        """As `run`, but one output is given by itself."""
        outputs = self.run(*inputs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)
