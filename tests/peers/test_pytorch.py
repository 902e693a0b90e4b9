"""Training gives what PyTorch's does, and PyTorch's exports load."""

import csv

import numpy as np
import pytest
import torch

from bench import torch_peer
from bench.checkpoints import state_after

# Adam divides by the gradient's size, so with a tiny eps it turns rounding errors into whole steps.
OPTIMIZERS = {
    "sgd": (
        "type: sgd, momentum: 0.9",
        lambda p: torch.optim.SGD(p, 0.05, momentum=0.9, weight_decay=0.01),
    ),
    "adam": (
        "type: adam, eps: 0.1",
        lambda p: torch.optim.Adam(p, 0.05, eps=0.1, weight_decay=0.01),
    ),
    "adamw": (
        "type: adamw, eps: 0.1",
        lambda p: torch.optim.AdamW(p, 0.05, eps=0.1, weight_decay=0.01),
    ),
}


@pytest.mark.parametrize("shape", ["vector", "wide"])
@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_steps_from_the_same_weights_and_batch(espalier, optimizer, steps, shape):
    random = np.random.default_rng(4)
    x = random.standard_normal((8, 1, 28, 28), dtype=np.float32)
    y = random.integers(0, 10, 8)
    espalier.write_data((x, y), (x, y))
    keys, make_optimizer = OPTIMIZERS[optimizer]
    stages = (
        "stages=[{name: start, iterations: 1, batch: 8, optimizer: {lr: 0}}, "
        f"{{name: end, iterations: {steps}, batch: 8, "
        f"optimizer: {{{keys}, lr: 0.05, lr_schedule: cosine, weight_decay: 0.01}}}}]"
    )
    flags = ["--set", stages, "--set", "data={format: npy, path: data}", "--set", "boards=[]"]
    espalier("run", espalier.quickstart, "--out", "out", *flags, env={"ESPALIER_KERNELS": shape})
    start, end = (state_after(espalier.folder / "out", name) for name in ("start", "end"))

    network = torch_peer.reference_network()
    assert not network.load_state_dict(start, strict=False).missing_keys
    peer = make_optimizer(network.parameters())
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(peer, steps)
    losses = []
    for _ in range(steps):
        losses.append(torch_peer.train_step(network, peer, torch.tensor(x), torch.tensor(y)))
        schedule.step()

    with (espalier.folder / "out/metrics.csv").open() as file:
        ours = [float(row["loss"]) for row in csv.DictReader(file) if row["stage"] == "end"]
    assert ours == pytest.approx(losses, rel=1e-4)
    # The change is compared, and not the value, in which it could hide. One ulp is allowed on top.
    worst = 0
    for name, before in start.items():
        expected = network.state_dict()[name]
        error = (end[name] - expected).abs().max()
        worst = max(worst, error / (expected - before).abs().max())
        assert (
            error <= 1e-4 * (expected - before).abs().max() + 2**-23 * steps * expected.abs().max()
        ), name
    print(f"largest error, as a share of the change: {worst:.1e}")


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.filterwarnings("ignore")
def test_both_exporters_files_load(espalier, dynamo):
    torch.manual_seed(1)
    network = torch_peer.reference_network(median=False)
    x = torch.randn(4, 1, 28, 28)
    network(x)  # Moves batch norm's statistics.
    torch.onnx.export(network.eval(), (x[:1],), espalier.folder / "torch.onnx", dynamo=dynamo)
    expected = network(x).detach().numpy()
    np.testing.assert_allclose(
        espalier.infer("torch.onnx", x.numpy()), expected, rtol=0, atol=1e-4 * abs(expected).max()
    )
