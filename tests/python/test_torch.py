"""The Python package on PyTorch's modules and loaders."""

import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from tests.conftest import BUILD
from tests.support.spare_model import samples

sys.path.insert(0, str(BUILD / "python"))
import espalier as package  # noqa: E402


@pytest.fixture(scope="module")
def trained():
    torch.manual_seed(1)
    model = nn.Sequential(
        *(nn.Conv2d(4, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 32, 3), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 5)),
    )
    x, y = map(torch.as_tensor, samples(1, 500))
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return model


def test_a_module_and_a_loader_are_compressed(trained, tmp_path):
    x, y = map(torch.as_tensor, samples(2, 1000))
    loader = DataLoader(TensorDataset(x, y), batch_size=64, shuffle=True)
    trained.train()[1].eval()
    result = package.compress(
        trained, loader, example=x[:1], board="rk3588-npu", minutes=0.5, out=tmp_path / "out"
    )
    assert trained.training and not trained[1].training
    fresh, labels = samples(3, 2000)
    before = (trained.eval()(torch.as_tensor(fresh)).argmax(1).numpy() == labels).mean()
    assert (package.Model(result.model)(fresh).argmax(1) == labels).mean() > before - 0.02 > 0.9
    assert "int8" in result.recipe


def test_a_module_runs_as_it_does_in_pytorch(trained):
    x = torch.as_tensor(samples(4, 7)[0])
    got = package.Model(trained, example=x[:1])(x)
    np.testing.assert_allclose(got, trained.eval()(x).detach(), atol=1e-3)
    with pytest.raises(package.InputError, match="example="):
        package.inspect(trained)
