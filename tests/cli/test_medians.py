"""Training through medians, and under salt-and-pepper noise."""

import signal

SOFT = ["--set", "model.layers.1.median_pool.softness=0.3"]


def model_bytes(espalier, name, *flags):
    espalier("run", "run.yaml", "--out", name, *flags)
    return (espalier.folder / name / "model.onnx").read_bytes()


def test_a_soft_median_learns_otherwise_and_is_exported_hard(espalier, finished):
    report = espalier.json("run", "run.yaml", "--out", "soft", *SOFT)
    assert report["export"]["accuracy"] > 0.9
    model = (espalier.folder / "soft/model.onnx").read_bytes()
    assert model != (finished / "model.onnx").read_bytes()
    layers = espalier.json("inspect", "soft/model.onnx")["layers"]
    assert "MedianPool" in [layer["op"] for layer in layers]


def test_only_the_first_stage_that_trains_is_soft(espalier):
    def trained(name, softness, *rates):
        # A rate of 1e-30 moves no weight.
        stages = [f"{{iterations: 3, batch: 32, optimizer: {{lr: {rate}}}}}" for rate in rates]
        pool = f"global_median_pool: {{softness: {softness}}}"
        layers = f"[conv: {{channels: 5, kernel: 3}}, {pool}, flatten]"
        changes = [f"--set=model.layers={layers}", f"--set=stages=[{', '.join(stages)}]"]
        return model_bytes(espalier, name, *changes)

    assert trained("a", 0.3, 0, 0.1) != trained("b", 0, 0, 0.1)
    assert trained("c", 0.3, 1e-30, 0.1) == trained("d", 0, 1e-30, 0.1)


def test_a_run_stopped_while_it_is_soft_resumes_to_the_same_bytes(espalier):
    flags = [*SOFT, "--set", "stages.dense.epochs=60"]
    process = espalier.start("run", "run.yaml", "--out", "cut", *flags)
    next(line for line in process.stderr if line.startswith("dense epoch 2/"))
    process.send_signal(signal.SIGINT)
    assert "of stage 'dense'" in process.communicate()[1]
    assert model_bytes(espalier, "cut", "--resume", *flags) == model_bytes(
        espalier, "whole", *flags
    )


def test_noise_goes_to_the_split_that_asks_for_it(espalier, finished):
    noise = ["--set", "data.salt_and_pepper={test: 100%}"]
    assert model_bytes(espalier, "out", *noise) == (finished / "model.onnx").read_bytes()
    command = ["eval", "out/model.onnx", "--config", "run.yaml"]
    assert espalier.json(*command)["accuracy"] > 0.9
    assert espalier.json(*command, *noise)["accuracy"] < 0.4
    assert "from 0 to 1" in espalier.error(*command, "--set", "data.salt_and_pepper=20")
