"""With 40% of its filters removed, a model gives what the masked one does."""

from tests.peers.filters_peer import assert_removal_is_exact


def test_unet(espalier):
    config = espalier.quickstart.with_name("unet.yaml")
    espalier(
        "run", config, "--out", "unet", "--set=stages=[]", "--set=data=null", "--set=boards=[]"
    )
    report = assert_removal_is_exact(espalier, "unet/model.onnx", (1, 128, 128))
    assert all(layer["shape"][0] % 16 == 0 for layer in report["export"]["layers"][:-1])


def test_face_slim(espalier, reference_data):
    assert_removal_is_exact(espalier, reference_data / "face-slim/model.onnx", (3, 240, 320))
