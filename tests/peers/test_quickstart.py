"""The quickstart on the real Fashion-MNIST, confirmed by ONNX Runtime."""

import resource

import numpy as np
import onnx
import onnxruntime

from bench import fashion_mnist


def test_the_quickstart_is_sparse_small_and_accurate(espalier):
    report = espalier.json("run", espalier.quickstart, "--out", "out")
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 < 1e9

    model = espalier.folder / "out/model.onnx"
    espalier("export", model, "-o", "dense.onnx", "--encoding", "dense")
    dense = espalier.folder / "dense.onnx"
    assert dense.stat().st_size >= 2.3 * model.stat().st_size
    weights = {
        tensor.name: onnx.numpy_helper.to_array(tensor)
        for tensor in onnx.load(dense).graph.initializer
    }
    # The target is over the pruned layers together; the cap may leave one a little short of it.
    pruned = np.concatenate([weights[f"conv{i}.weight"].ravel() for i in (2, 3, 4, 5)])
    assert np.mean(pruned == 0) >= 0.8

    images, labels = fashion_mnist.load("t10k")
    session = onnxruntime.InferenceSession(model)
    logits = np.concatenate([session.run(None, {"input": x})[0] for x in np.split(images, 100)])
    accuracy = np.mean(logits.argmax(1) == labels)
    print(f"accuracy in ONNX Runtime: {accuracy}")
    assert accuracy >= 0.885
    assert abs(accuracy - report["export"]["accuracy"]) <= 2e-4
