"""Saves the models and the data that exist only in memory, since the commands read files."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias, Union

import numpy as np

from espalier._errors import InputError

if TYPE_CHECKING:
    import onnx
    import torch

PathLike: TypeAlias = str | os.PathLike[str]
ModelLike: TypeAlias = Union[PathLike, "onnx.ModelProto", "torch.nn.Module"]
DataLike: TypeAlias = PathLike | np.ndarray | Iterable[Any]

# An iterable may have no end.
MOST_BYTES = 32 << 30
DATA_ADVICE = (
    "give a folder, an array, a tuple (samples, targets), or batches of those; "
    "put a Dataset in a DataLoader"
)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def onnx_bytes(model: object, example: object) -> bytes:
    if hasattr(model, "SerializeToString"):
        return model.SerializeToString()
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(model, torch.nn.Module):
        raise TypeError(
            f"a model is a path, an onnx.ModelProto or a torch.nn.Module, and not {type(model)}"
        )
    if example is None:
        raise InputError(
            "a torch.nn.Module must be traced\n"
            "  give an input for that, as in example=torch.zeros(1, 3, 224, 224)"
        )
    inputs = tuple(map(torch.as_tensor, example if isinstance(example, tuple) else [example]))
    modes = {part: part.training for part in model.modules()}
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            # Batch norm stays apart, since the model then trains at a far higher rate.
            torch.onnx.export(
                model.eval(), inputs, path, optimize=False, external_data=False, verbose=False
            )
            return path.read_bytes()
    finally:
        for part, training in modes.items():
            part.training = training


def model_path(model: object, example: object, folder: Path) -> str:
    """A saved one is named for its bytes, so that another never takes its place."""
    if isinstance(model, str | os.PathLike):
        return os.fspath(model)
    content = onnx_bytes(model, example)
    path = folder / f"model-{hashlib.sha256(content).hexdigest()[:8]}.onnx"
    if not path.exists() or path.stat().st_size != len(content):
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return str(path)


def is_array(value: object) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def as_array(value: Any) -> np.ndarray:  # noqa: ANN401
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def batches_of(data: object) -> Iterator[list[np.ndarray]]:
    """Each has the samples, and then any targets."""
    is_pair = isinstance(data, tuple) and len(data) == 2 and is_array(data[0])
    if not isinstance(data, Iterable):
        raise InputError(
            f"data is a {type(data).__name__}, which gives no batches\n  {DATA_ADVICE}"
        )
    for batch in [data] if is_array(data) or is_pair else data:
        parts = [batch] if is_array(batch) else batch
        if not isinstance(parts, tuple | list) or len(parts) not in (1, 2):
            raise InputError(f"a batch is a {type(batch).__name__}\n  {DATA_ADVICE}")
        arrays = [as_array(part) for part in parts]
        shown = " and ".join(f"{each.dtype}{list(each.shape)}" for each in arrays)
        if arrays[0].ndim < 2 or any(
            each.dtype.kind not in "biuf" or not each.ndim for each in arrays
        ):
            raise InputError(
                f"a batch is {shown}, and not samples along a first axis\n  {DATA_ADVICE}"
            )
        if len(arrays[0]) != len(arrays[-1]):
            raise InputError(
                f"a batch is {shown}, whose lengths differ\n  give a target for each sample"
            )
        yield arrays


class GrowingArray:
    """An .npy file. Its header leaves room for the first size to grow."""

    def __init__(self, file: BinaryIO, first: np.ndarray) -> None:
        self.file, self.dtype, self.sample, self.count = file, first.dtype, first.shape[1:], 0
        self.write_header()

    def write_header(self) -> None:
        self.file.seek(0)
        shape = (self.count, *self.sample)
        header = {"descr": self.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(self.file, header)

    def add(self, batch: np.ndarray) -> None:
        if (batch.dtype, batch.shape[1:]) != (self.dtype, self.sample):
            raise InputError(
                f"after {self.count} samples of {self.dtype}{list(self.sample)} come some of "
                f"{batch.dtype}{list(batch.shape[1:])}\n  give them all one type and size"
            )
        if self.file.tell() + batch.nbytes > MOST_BYTES:
            raise InputError(
                f"the data is over {MOST_BYTES >> 30} GiB\n"
                "  give a folder, or fewer batches, as with itertools.islice"
            )
        self.file.write(batch.tobytes())
        self.count += len(batch)


def save_split(data: object, folder: Path, split: str) -> None:
    with ExitStack() as files:
        arrays: list[GrowingArray] = []
        for batch in batches_of(data):
            arrays = arrays or [
                GrowingArray(files.enter_context(open(folder / f"{split}_{part}.npy", "wb")), each)
                for part, each in zip("xy", batch, strict=False)
            ]
            if len(batch) != len(arrays):
                raise InputError("some batches have targets, and some have none")
            for array, each in zip(arrays, batch, strict=True):
                array.add(each)
        if not arrays:
            raise InputError(
                f"the {split} data has no batches\n  an iterator can be used only once"
            )
        for array in arrays:
            array.write_header()


def data_path(splits: dict[str, object], folder: Path) -> str:
    """What an earlier call saved is kept: a loader may shuffle, and a resumed run must not."""
    given = {split: data for split, data in splits.items() if data is not None}
    paths = [data for data in given.values() if isinstance(data, str | os.PathLike)]
    if paths and len(given) > 1:
        raise InputError(
            "test_data goes only with arrays or batches\n  give a folder a test/ in it"
        )
    if paths:
        return os.fspath(paths[0])
    if not (folder / "data").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as unfinished:
            Path(unfinished, "data").mkdir()
            for split, data in given.items():
                save_split(data, Path(unfinished, "data"), split)
            Path(unfinished, "data").rename(folder / "data")
    return str(folder / "data")
