"""What several files of tests start from."""

import pytest

from tests.support.small_models import node, normal, save, write_job


@pytest.fixture
def classifier(espalier):
    """Writes a linear classifier and its job, and returns the samples."""
    save(espalier, [node("Gemm", ["x", "w"], ["y"], transB=1)], {"w": normal(1, 6, 40)}, [40])
    write_job(espalier, normal(2, 400, 40))
    return normal(2, 400, 40)
