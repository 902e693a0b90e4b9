"""Detectors made by others, on micrographs in which they see things at a low threshold."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from PIL import Image

from tests.conftest import ROOT
from tests.support.detectors import chosen, count_boxes, proposals
from tests.support.small_models import evaluate, write_job

# The layout, the width and height, and a threshold that gives some dozens of boxes.
MODELS = {"face-slim": ("ssd", 320, 240, 0.12), "fastestdet": ("fastestdet", 352, 352, 0.2)}


def with_zeros(source, path, share):
    model = onnx.load(source)
    for tensor in model.graph.initializer:
        weights = numpy_helper.to_array(tensor)
        if weights.ndim == 4:
            kept = abs(weights) > np.quantile(abs(weights), share)
            tensor.CopyFrom(numpy_helper.from_array(weights * kept, tensor.name))
    onnx.save(model, path)


@pytest.mark.parametrize("name", MODELS)
def test_boxes_are_counted_as_in_onnx_runtime(espalier, reference_data, name):
    layout, width, height, threshold = MODELS[name]
    source, size = reference_data / name / "model.onnx", np.float32([[width], [height]] * 2)
    files = sorted((reference_data / "membrane/images").iterdir())[:14]
    pixels = [Image.open(file).convert("RGB").resize((width, height)) for file in files]
    x = np.float32(pixels).transpose(0, 3, 1, 2) / 255
    write_job(espalier, x)

    def found_by(model):
        session = onnxruntime.InferenceSession(model)
        outputs = [session.run(None, {session.get_inputs()[0].name: one[None]}) for one in x]
        read = [proposals(layout, *(y[0] for y in each), size=size) for each in outputs]
        return [chosen(*each, threshold, 0.4, size) for each in read]

    kept = []
    for share in (0.05, 0.5):
        with_zeros(source, espalier.folder / "other.onnx", share)
        settings = f"model={{from: {source}, detector: {{threshold: {threshold}, iou: 0.4}}}}"
        scores = evaluate(espalier, "other.onnx", settings)
        assert scores["detector"]["layout"] == layout and scores["detector"]["inferred"]
        counts = count_boxes(found_by(source), found_by(espalier.folder / "other.onnx"))
        assert counts["source"] >= 20
        assert scores["boxes"] == pytest.approx(counts, abs=1)
        kept.append(scores["decisions_kept"])
    assert kept[1] < 0.5 < kept[0]


def test_a_run_that_ruins_fastestdet_fails(espalier, reference_data):
    settings = [
        f"model={{from: {reference_data}/fastestdet/model.onnx, detector: {{threshold: 0.2}}}}",
        f"data={{format: images, path: {reference_data}/membrane/images, test_last: 4}}",
        "stages.prune.sparsity={target: 0.7, scope: layer}",
        "boards=[]",
    ]
    flags = [f"--set={setting}" for setting in settings]
    report = espalier.json("run", ROOT / "configs/detector.yaml", *flags, "--out", "out", status=1)
    assert report["export"]["boxes"]["source"] >= 20
    assert "decisions kept is" in report["failures"][0]
