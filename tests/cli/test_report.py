"""report.html, read as a browser would."""

import base64
import io
import json
from html.parser import HTMLParser

import numpy as np
import onnx
from onnx import numpy_helper
from PIL import Image


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.texts = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def test_it_stands_alone_and_has_the_reports_figures(finished):
    page = Page(finished / "report.html")
    report = json.loads((finished / "report.json").read_text())
    addresses = [a[key] for _, a in page.tags for key in ("src", "href") if key in a]
    own = {f"#{a['id']}" for _, a in page.tags if "id" in a}
    assert addresses and all(address.startswith("data:") or address in own for address in addresses)
    assert not page.all("script") and "url(" not in "".join(page.texts)
    order = [
        page.texts.index(title) for title in ("Passed", "Training", "Layers", "Masks", "Boards")
    ]
    assert order == sorted(order)
    assert f"{report['export']['accuracy']:.2%}" in page.texts
    for layer in report["export"]["layers"]:
        assert f"{layer['bytes']:,}" in page.texts and f"{layer['dense_bytes']:,}" in page.texts
    assert (
        0
        < report["export"]["bytes"] - sum(layer["bytes"] for layer in report["export"]["layers"])
        < 5000
    )
    for shape in report["boards"][0]["shapes"] + report["dense"]["boards"][0]["shapes"]:
        assert f"{shape['p95_ms']:.3f}" in page.texts

    score, loss, _ = (line["points"].split() for line in page.all("polyline"))
    assert (len(score), len(loss)) == (5, 50)
    steps = [path["d"].count("M") for path in page.all("path") if path["class"] == "steps"]
    assert steps == [6, 6, 6]


def test_the_picture_is_the_mask(espalier, finished):
    espalier("export", finished / "model.onnx", "-o", "dense.onnx", "--encoding", "dense")
    tensors = onnx.load(espalier.folder / "dense.onnx").graph.initializer
    weight = next(numpy_helper.to_array(t) for t in tensors if t.name == "conv2.weight")
    (picture,) = Page(finished / "report.html").all("img")
    pixels = Image.open(io.BytesIO(base64.b64decode(picture["src"].split(",")[1], validate=True)))
    np.testing.assert_array_equal(np.array(pixels.convert("L")) < 128, weight.reshape(24, -1) != 0)


def test_it_says_what_each_stage_did(finished):
    texts = Page(finished / "report.html").texts
    assert "20 iterations; no pruning; loss cross_entropy" in texts
    assert any(text.startswith("30 iterations; unstructured to 80%") for text in texts)


def test_names_stay_text(espalier):
    name = "<script>\"'&amp;"
    changes = [
        f"stages.prune.name={json.dumps(name)}",
        f"model.layers.2.conv.name={json.dumps(name)}",
    ]
    espalier("run", "run.yaml", "--out", "<b>", *(f"--set={change}" for change in changes))
    page = Page(espalier.folder / "<b>/report.html")
    assert not page.all("script")
    assert page.texts.count(name) >= 3 + 2 and "Espalier · <b>/model.onnx" in page.texts
