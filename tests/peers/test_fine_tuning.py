"""A model exported by PyTorch trains as it does in PyTorch, under each loss."""

import copy
import json

import pytest
import torch
from torch import nn
from torch.nn import functional

from bench.checkpoints import constants_after
from tests.peers import torch_models

pytestmark = pytest.mark.filterwarnings("ignore")

STEPS = 2


class Segmenter(nn.Module):
    """Both ways of enlarging, a skip, and squeeze and excite."""

    def __init__(self):
        super().__init__()
        self.top = nn.Sequential(nn.Conv2d(3, 6, 3, padding=1, padding_mode="reflect"), nn.PReLU(6))
        self.low = nn.Sequential(
            nn.Conv2d(6, 8, 3, 2, 1, bias=False), nn.BatchNorm2d(8), nn.Hardswish()
        )
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid())
        self.up = nn.ConvTranspose2d(8, 6, 3, 2, 1, output_padding=1, groups=2)
        self.last = nn.Conv2d(16, 3, 1)

    def forward(self, x):
        top = self.top(x)
        low = self.low(top)
        low = low * self.gate(low)
        smooth = functional.interpolate(low, scale_factor=2, mode="bilinear")
        shuffled = functional.pixel_shuffle(low, 2)
        return self.last(torch.cat((top + self.up(low), smooth, shuffled), 1))


def volume_network():
    return nn.Sequential(
        nn.Conv3d(2, 6, 3, padding=1, bias=False),
        nn.BatchNorm3d(6),
        nn.ReLU6(),
        nn.MaxPool3d(2),
        nn.ConvTranspose3d(6, 5, 2, 2),
        nn.AvgPool3d(3, 2, 1),
        nn.Flatten(),
        nn.Linear(5 * 2 * 3 * 4, 3),
    )


def signal_network():
    return nn.Sequential(
        nn.Conv1d(2, 8, 5, padding=4, dilation=2),
        nn.LeakyReLU(),
        nn.MaxPool1d(2),
        nn.Upsample(scale_factor=2, mode="linear"),
        nn.Conv1d(8, 1, 3, padding=1),
        nn.Tanh(),
    )


def unsettle(model):
    """The exporter would merge the tensors that a new batch norm has alike."""
    for module in model.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            for tensor in (module.weight, module.bias, module.running_mean, module.running_var):
                tensor.data += 0.1 * torch.rand_like(tensor)
    return model.eval()


def run(espalier, model, x, y, stages, **data):
    """One batch is all the data, so its order does not matter."""
    espalier.write_data(*[(x.numpy(), y.numpy())] * 2)
    path = espalier.folder / "torch.onnx"
    torch_models.export(model, x.shape[1:], path, dynamo=False, do_constant_folding=False)
    config = {
        "data": {"format": "npy", "path": "data", **data},
        "model": {"from": path.name},
        "stages": [{"iterations": STEPS, "batch": len(x), **stage} for stage in stages],
    }
    (espalier.folder / "run.yaml").write_text(json.dumps(config))
    espalier("run", "run.yaml", "--out", "out", "--set", "accuracy_floor=none")
    return espalier.folder / "out"


def assert_same_steps(ours, model, loss_of, clip_norm=None, **options):
    """The change is compared, and not the value, in which it could hide. PyTorch has doubles."""
    before = copy.deepcopy(model.state_dict())
    optimizer = torch.optim.SGD([p for p in model.parameters() if p.requires_grad], **options)
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss_of(model).backward()
        if clip_norm:
            assert nn.utils.clip_grad_norm_(model.parameters(), clip_norm) > clip_norm
        optimizer.step()
    compared = 0
    for name, expected in model.state_dict().items():
        if name.endswith("num_batches_tracked"):
            continue
        error = (ours[name].reshape(expected.shape) - expected).abs().max()
        change = (expected - before[name]).abs().max()
        assert error <= 1e-3 * change + 2**-23 * STEPS * expected.abs().max(), name
        compared += bool(change > 1e-4 * expected.abs().max())
    assert compared >= len(list(model.parameters())) / 2


@pytest.fixture(autouse=True, params=["vector", "wide"])
def seeded_in_each_shape(request, monkeypatch):
    monkeypatch.setenv("ESPALIER_KERNELS", request.param)
    torch.manual_seed(1)


def test_masks_with_an_ignored_label(espalier):
    model, x = unsettle(Segmenter()), torch.randn(3, 3, 10, 18)
    y = torch.tensor([0, 1, 2, 255])[torch.randint(4, (3, 10, 18))]
    options = {"lr": 0.2, "momentum": 0.9, "weight_decay": 0.01}
    out = run(espalier, model, x, y, [{"name": "end", "optimizer": options}], ignore_label=255)
    ours = constants_after(out, "end")
    # The exporter reshapes PReLU's slope, which loses its name.
    (ours["top.1.weight"],) = (tensor for tensor in ours.values() if tensor.shape == (6, 1, 1))
    assert_same_steps(
        ours,
        model.double().train(),
        lambda m: functional.cross_entropy(m(x.double()), y, ignore_index=255),
        **options,
    )


def test_volumes_under_l1_with_nesterov(espalier):
    model, x, y = unsettle(volume_network()), torch.randn(3, 2, 4, 6, 8), torch.randn(3, 3)
    options = {"lr": 0.05, "momentum": 0.9, "nesterov": True}
    out = run(espalier, model, x, y, [{"name": "end", "loss": "l1", "optimizer": options}])
    assert_same_steps(
        constants_after(out, "end"),
        model.double().train(),
        lambda m: functional.l1_loss(m(x.double()), y.double()),
        **options,
    )


def test_signals_under_mse_accumulated_and_clipped(espalier):
    model, x, y = signal_network().eval(), torch.randn(6, 2, 38), torch.randn(6, 1, 38)
    options = {"lr": 0.5, "clip_norm": 0.05}
    stage = {"name": "end", "loss": "mse", "batch": 2, "accumulate": 3, "optimizer": options}
    assert_same_steps(
        constants_after(run(espalier, model, x, y, [stage]), "end"),
        model.double(),
        lambda m: functional.mse_loss(m(x.double()), y.double()),
        **options,
    )


def with_inner_tensors(model, x):
    """The output, and eight of the tensors that its trained convolutions read, evenly spread."""
    read = {}
    hooks = [
        module.register_forward_pre_hook(lambda _, given: read.update({id(given[0]): given[0]}))
        for module in model.modules()
        if isinstance(module, nn.Conv2d) and module.weight.requires_grad
    ]
    output = model(x)
    for hook in hooks:
        hook.remove()
    inner = [tensor for tensor in read.values() if tensor is not x]
    return output, [inner[(i + 1) * len(inner) // 8 - 1] for i in range(8)]


def test_a_detector_under_match_leaves_its_decoder_alone(espalier):
    shape = (3, 64, 64)
    teacher = unsettle(torch_models.with_statistics(torch_models.Yolo(), shape))
    x = torch.randn(2, *shape)
    stages = [
        {"name": "cut", "loss": "match", "optimizer": {"lr": 0}},
        {"name": "end", "loss": "match", "optimizer": {"lr": 0.01}},
    ]
    stages[0]["sparsity"] = {"target": 0.3, "start_factor": 0.3}
    out = run(espalier, teacher, x, torch.zeros(2), stages)

    model = copy.deepcopy(teacher)
    pruned = constants_after(out, "cut")
    model.load_state_dict(pruned, strict=False)
    assert torch.equal(pruned["detect.dfl.weight"], teacher.detect.dfl.weight)
    for weight in model.double().parameters():
        if weight.requires_grad:
            weight.register_hook(lambda gradient, live=weight != 0: gradient * live)
    with torch.no_grad():
        goal, inner_goals = with_inner_tensors(teacher.double(), x.double())
    spread = torch.ones_like(goal)
    for part in (slice(0, 4), slice(4, None)):  # The boxes, and the scores.
        spread[:, part] = goal[:, part].std(unbiased=False)

    def loss_of(student):
        output, inner = with_inner_tensors(student, x.double())
        errors = [
            (own - taught).square().mean() / taught.var(unbiased=False)
            for own, taught in zip(inner, inner_goals, strict=True)
        ]
        return ((output - goal) / spread).square().mean() + sum(errors) / len(errors)

    assert_same_steps(constants_after(out, "end"), model, loss_of, lr=0.01)
