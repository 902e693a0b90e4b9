"""Well-known networks, from both of PyTorch's exporters, give what ONNX Runtime gives."""

import onnx
import pytest
import timm
import torch
import torchvision
from torch.nn import functional

from tests.peers.filters_peer import assert_removal_is_exact
from tests.peers.onnx_peer import assert_matches
from tests.peers.runtimes import assert_read_wherever_its_source_is
from tests.peers.torch_models import Yolo, export, with_statistics

pytestmark = pytest.mark.parametrize("dynamo", [False, True], ids=["old", "new"])

IMAGE = (3, 224, 224)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def test_resnet18_with_its_trained_weights(espalier, dynamo):
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    assert_matches(espalier, export(model, IMAGE, espalier.folder / "net.onnx", dynamo), IMAGE)


@pytest.mark.parametrize("name", ["mobilenet_v2", "mobilenet_v3_small", "mobilenet_v3_large"])
def test_mobilenet(espalier, dynamo, name):
    model = with_statistics(torchvision.models.get_model(name), IMAGE)
    assert_matches(espalier, export(model, IMAGE, espalier.folder / "net.onnx", dynamo), IMAGE)


@pytest.mark.parametrize("free_axes", [(), (0,)], ids=["fixed", "free_batch"])
def test_yolo(espalier, dynamo, free_axes):
    shape = (3, 96, 128)
    model = with_statistics(Yolo(), shape)
    source = export(model, shape, espalier.folder / "net.onnx", dynamo, free_axes)
    assert_matches(espalier, source, shape)


@pytest.mark.parametrize("name", ["mobilenet_v2", "mobilenet_v3_small", "yolo"])
def test_with_batch_norm_unfolded(espalier, dynamo, name):
    shape = (3, 96, 128)
    model = with_statistics(Yolo() if name == "yolo" else torchvision.models.get_model(name), shape)
    unfolded = {"optimize": False} if dynamo else {"do_constant_folding": False}
    source = export(model, shape, espalier.folder / "net.onnx", dynamo, **unfolded)
    assert "BatchNormalization" in espalier("inspect", source).stdout
    assert_matches(espalier, source, shape)


def test_yolo_with_free_sides_needs_a_shape_for_its_anchors(espalier, dynamo):
    shape = (3, 96, 128)
    model = with_statistics(Yolo(), shape)
    source = export(model, shape, espalier.folder / "net.onnx", dynamo, (0, 2, 3))
    assert "--shape" in espalier.error("export", source, "-o", "out.onnx")
    assert_matches(espalier, source, shape, flags=["--shape", "1x3x96x128"])


@pytest.mark.parametrize(
    "name", ["resnet18", "mobilenet_v3_small", "shufflenet_v2_x0_5", "squeezenet1_1", "yolo"]
)
def test_the_dense_export_is_read_wherever_its_source_is(espalier, dynamo, name):
    shape = (3, 64, 64)
    model = with_statistics(Yolo() if name == "yolo" else torchvision.models.get_model(name), shape)
    source = export(model, shape, espalier.folder / "net.onnx", dynamo)
    onnx.save(onnx.load(source), source)  # OpenCV dies of weights in an external file.
    assert len(assert_read_wherever_its_source_is(espalier, source, (1, *shape))) >= 2


class Functional(torch.nn.Module):
    """Calls that an exporter spells out in shape arithmetic."""

    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(3, 8, 3, 2)

    def forward(self, x):
        y = self.conv(functional.pad(x, (1, 2, 0, 1), mode="reflect"))
        y = functional.pixel_shuffle(functional.pad(y, (1, 1), value=0.5), 2)
        y = functional.interpolate(y, size=x.shape[2:], mode="bilinear")
        z = functional.interpolate(x, size=(2 * x.shape[2], 2 * x.shape[3]))
        return y, z.view(z.size(0), -1)


def test_padding_and_interpolation(espalier, dynamo):
    shape = (3, 11, 14)
    source = export(Functional().eval(), shape, espalier.folder / "net.onnx", dynamo, (0,))
    assert_matches(espalier, source, shape)


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v3_small", "resnext50_32x4d", "yolo"])
def test_with_filters_removed(espalier, dynamo, name):
    shape = (3, 96, 128)
    model = Yolo(16) if name == "yolo" else torchvision.models.get_model(name)
    source = export(with_statistics(model, shape), shape, espalier.folder / "net.onnx", dynamo)
    assert_removal_is_exact(espalier, source, shape)
