"""Reads the model in a checkpoint without Espalier's help. See trainer/checkpoint.proto."""

import onnx
import torch
from google.protobuf import empty_pb2, unknown_fields


def field(message, number):
    parsed = empty_pb2.Empty.FromString(message)
    return next(f.data for f in unknown_fields.UnknownFieldSet(parsed) if f.field_number == number)


def constants_after(run, stage):
    """By name, as they were at the end of `stage` in the folder `run`."""
    checkpoint = next((run / "checkpoints").glob(f"*-{stage}.ckpt"))
    model = onnx.load_from_string(field(field(checkpoint.read_bytes(), 3), 1))
    return {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in model.graph.initializer}
