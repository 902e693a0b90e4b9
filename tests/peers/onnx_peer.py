"""Compares the program with ONNX Runtime on someone else's file, before and after our export."""

import numpy as np
import onnx
import onnxruntime

TOLERANCE = 1e-4

# It warns of every initializer that an old file lists as an input.
onnxruntime.set_default_logger_severity(3)


def ports(session):
    return [p.name for p in session.get_inputs()], [(p.name, p.type) for p in session.get_outputs()]


def run(session, inputs):
    return session.run(None, dict(zip(ports(session)[0], inputs, strict=True)))


def infer(espalier, model, inputs, outputs, *flags):
    flags = list(flags)
    for i, x in enumerate(inputs):
        np.save(espalier.folder / f"x{i}.npy", x)
        flags += ["--input", f"x{i}.npy"]
    for i in range(outputs):
        flags += ["--output", f"y{i}.npy"]
    espalier("infer", model, *flags)
    return [np.load(espalier.folder / f"y{i}.npy") for i in range(outputs)]


def error_of(actual, expected):
    """The largest difference, as a fraction of the output's range."""
    assert actual.shape == expected.shape
    assert np.ptp(expected) > 0
    return float(abs(actual - expected).max() / np.ptp(expected))


def assert_matches(espalier, source, *sizes, flags=()):
    """Each of `sizes` is an image's shape, or a list with one for each input.

    The source runs one image at a time, as it may be fixed to that. `flags` go with the source.
    Prints the worst error.
    """
    exported = espalier.folder / "exported.onnx"
    espalier("export", source, "-o", exported, *flags)
    onnx.checker.check_model(exported, full_check=True)
    before, after = onnxruntime.InferenceSession(source), onnxruntime.InferenceSession(exported)
    assert ports(after) == ports(before)

    random = np.random.default_rng(1)
    errors = []
    for size in sizes:
        shapes = size if isinstance(size, list) else [size]
        images = [random.standard_normal((2, *shape), dtype=np.float32) for shape in shapes]
        singly = [run(before, [x[i : i + 1] for x in images]) for i in range(2)]
        for batch in (1, 2):
            inputs = [x[:batch] for x in images]
            expected = [np.concatenate(parts) for parts in zip(*singly[:batch], strict=True)]
            results = [
                infer(espalier, source, inputs, len(expected), *flags),
                infer(espalier, exported, inputs, len(expected)),
                run(after, inputs),
            ]
            for outputs in results:
                errors += [error_of(*pair) for pair in zip(outputs, expected, strict=True)]
    assert all(error <= TOLERANCE for error in errors), errors
    print(f"worst error {max(errors):.1e}")


def operators(espalier, model):
    return [layer["op"] for layer in espalier.json("inspect", model)["layers"]]
