"""`convert`, and .caffemodel files in and out."""

import csv

import numpy as np
import pytest
import yaml

from tests.support import caffemodel

NETWORK = """
layer { name: "data" type: "Data" top: "data" top: "label" data_param { batch_size: 6 }
        transform_param { crop_size: 8 mirror: true mean_value: [104, 117, 123] scale: 0.5 } }
layer { name: "stem" type: "Convolution" bottom: "data" top: "stem"
        param { lr_mult: 0 } param { lr_mult: 0 }
        convolution_param { num_output: 32 kernel_size: 1 weight_filler { type: "xavier" } } }
layer { name: "conv" type: "Convolution" bottom: "stem" top: "conv"
        param { lr_mult: 0.5 } param { lr_mult: 2 decay_mult: 0 }
        convolution_param { num_output: 32 kernel_size: 3 weight_filler { type: "msra" } } }
layer { name: "bn" type: "BatchNorm" bottom: "conv" top: "conv"
        batch_norm_param { scale_bias: true } }
layer { name: "fc" type: "InnerProduct" bottom: "conv" top: "fc"
        param { } param { lr_mult: 2 decay_mult: 0 } inner_product_param { num_output: 5 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss"
        loss_param { ignore_label: 4 } }
"""
SOLVER = 'net: "net.prototxt" max_iter: 40 base_lr: 0.01\n'
SHAPES = {
    "stem": ("Convolution", [(32, 3, 1, 1), (32,)]),
    "conv": ("Convolution", [(32, 32, 3, 3), (32,)]),
    "bn": ("BatchNorm", [(32,), (32,), (1,), (32,), (32,)]),
    "fc": ("InnerProduct", [(5, 1152), (5,)]),
}


def draw_weights():
    random = np.random.default_rng(1)
    weights = {
        name: [random.integers(1, 64, shape) / 1024 for shape in shapes]
        for name, (_, shapes) in SHAPES.items()
    }
    weights["bn"][2][0] = 1
    return weights


def write_weights(espalier, weights, form="data", extra=b""):
    stored = b"".join(
        caffemodel.v1_layer(name, blobs)
        if form == "v1"
        else caffemodel.layer(name, SHAPES.get(name, ["Other"])[0], blobs, form, extra)
        for name, blobs in weights.items()
    )
    (espalier.folder / "net.prototxt").write_text(NETWORK)
    (espalier.folder / "net.caffemodel").write_bytes(stored + extra)
    return "net.prototxt", "--weights", "net.caffemodel"


def convert(espalier, solver, *flags, network=NETWORK):
    """The config, which the program must accept, and what the command said."""
    (espalier.folder / "solver.prototxt").write_text(solver)
    (espalier.folder / "net.prototxt").write_text(network)
    said = espalier("convert", "solver.prototxt", "-o", "c.yaml", *flags).stdout
    espalier("run", "c.yaml", "--dry-run")
    return yaml.safe_load((espalier.folder / "c.yaml").read_text()), said


def test_convert_carries_every_setting_over(espalier):
    config, said = convert(
        espalier,
        SOLVER
        + """iter_size: 3 test_interval: 11 snapshot: 12 display: 13 display_sparsity: 14
        random_seed: 5000000000 type: "Nesterov" momentum: 0.8 weight_decay: 0.001f
        regularization_type: "L1" clip_gradients: 36 rampup_interval: 4 rampup_lr: 0.002
        lr_policy: "multistep" stepvalue: 20 stepvalue: 30 gamma: 0.5 min_lr: 0.001
        sparse_mode: SPARSE_UPDATE sparsity_target: 0.5 sparsity_start_iter: 2
        sparsity_step_iter: 3 sparsity_start_factor: 0.3 sparsity_step_factor: 0.1
        sparsity_threshold_maxratio: 0.9 sparsity_threshold_value_max: 0.7
        sparsity_itr_increment_bfr_applying: false""",
    )
    assert config == yaml.safe_load("""
seed: 5000000000
data: {format: folder, path: PATH/TO/DATA, scale: 1, channels: bgr, mean: [104, 117, 123],
       std: [2], crop: [8, 8], flip: true, ignore_label: 4}
model: {from: net.prototxt, keep_zeros: true}
stages:
  - {name: prune, iterations: 40, accumulate: 3, test_every: 11, checkpoint_every: 12,
     display: 13, display_sparsity: 14, batch: 6, loss: cross_entropy, freeze: [stem],
     optimizer: {type: sgd, nesterov: true, lr: 0.01, momentum: 0.8, weight_decay: 0.001,
       regularization: l1, clip_norm: 12, warmup_iter: 4, warmup_lr: 0.002,
       lr_schedule: multistep, milestones: [20, 30], gamma: 0.5,
       multipliers: [{layers: [conv], parameters: weight, lr_mult: 0.5, decay_mult: 1},
                     {layers: [conv, fc], parameters: bias, lr_mult: 2, decay_mult: 0}]},
     sparsity: {preset: jacinto, target: 0.5, start_iter: 2, step_iter: 3, start_factor: 0.3,
       step_factor: 0.1, threshold_maxratio: 0.9, threshold_value_max: 0.7,
       itr_increment_bfr_applying: false}}
""")
    assert "not carried over: min_lr\n" in said
    assert "PLACEHOLDER" in said


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ('lr_policy: "fixed" gamma: 0.1', "lr_schedule: constant"),
        ('lr_policy: "step" gamma: 0.2 stepsize: 7', "lr_schedule: step, gamma: 0.2, step_size: 7"),
        ('lr_policy: "exp" gamma: 0.99', "lr_schedule: step, gamma: 0.99, step_size: 1"),
        ('lr_policy: "inv" gamma: 2 power: 0.75', "lr_schedule: inv, gamma: 2, power: 0.75"),
        ('lr_policy: "poly" gamma: 0.1 power: 4', "lr_schedule: poly, power: 4"),
        ('lr_policy: "sigmoid" gamma: -1 stepsize: 9', "lr_schedule: sigmoid, gamma: -1"),
        ("solver_type: ADAM momentum: 0.5 delta: 0.1", "type: adam, betas: [0.5, 0.999], eps: 0.1"),
    ],
)
def test_convert_maps_each_policy_and_solver(espalier, theirs, ours):
    optimizer = convert(espalier, SOLVER + theirs)[0]["stages"][0]["optimizer"]
    assert yaml.safe_load(f"{{{ours}}}").items() <= optimizer.items()


def test_without_a_sparse_mode_nothing_is_pruned_or_kept_zero(espalier):
    config, said = convert(espalier, SOLVER + "sparsity_target: 0.8")
    assert "sparsity" not in config["stages"][0]
    assert config["model"]["keep_zeros"] is False
    assert "does not prune" in said


def test_a_training_detector_is_cut_before_its_priors(espalier):
    head = """layer { name: "priors" type: "PriorBox" bottom: "conv" bottom: "data" top: "priors" }
    layer { type: "MultiBoxLoss" bottom: "fc" bottom: "priors" bottom: "label" top: "loss" }"""
    body = NETWORK[: NETWORK.index('layer { name: "loss"')].replace(
        "mirror: true", "expand_param {}"
    )
    config, said = convert(espalier, SOLVER, network=body + head)
    assert (config["model"]["outputs"], config["stages"][0]["loss"]) == (["fc"], "match")
    assert "PriorBox" in said
    assert "transform_param: expand_param" in (espalier.folder / "c.yaml").read_text()


def test_a_deployed_classifier_trains_on_its_scores(espalier):
    body = NETWORK[: NETWORK.index('layer { name: "loss"')]
    head = 'layer { name: "prob" type: "Softmax" bottom: "fc" top: "prob" }'
    config, _ = convert(espalier, SOLVER, network=body + head)
    assert (config["model"]["outputs"], config["stages"][0]["loss"]) == (["fc"], "cross_entropy")


def test_convert_reads_a_network_inside_the_solver(espalier):
    config, _ = convert(espalier, f"max_iter: 1 base_lr: 1 net_param {{ {NETWORK} }}", network="")
    assert config["model"]["from"] == "solver.prototxt"


def test_paths_start_at_the_config_and_text_stays_text(espalier):
    name = 'a: b, #[*] \\"é\\"'
    write_weights(espalier, draw_weights())
    (espalier.folder / "~ #x").mkdir()
    (espalier.folder / "~ #x/n.prototxt").write_text(NETWORK.replace('"stem"', f'"{name}"'))
    prefix = r'snapshot_prefix: "x\nboards: [host]\r\342\200\250seed: 9\377"'
    (espalier.folder / "solver.prototxt").write_text(SOLVER + prefix)
    (espalier.folder / "deep").mkdir()
    flags = ("--net", "~ #x/n.prototxt", "--weights", "net.caffemodel")
    espalier("convert", "solver.prototxt", "-o", "deep/c.yaml", *flags)
    espalier("run", "deep/c.yaml", "--dry-run")
    config = yaml.safe_load((espalier.folder / "deep/c.yaml").read_text())
    assert list(config) == ["seed", "data", "model", "stages"]
    assert config["seed"] == 1
    assert config["model"]["from"] == "../~ #x/n.prototxt"
    assert config["model"]["weights"] == "../net.caffemodel"
    assert config["stages"][0]["freeze"] == ['a: b, #[*] "é"']


@pytest.mark.parametrize(
    ("solver", "message"),
    [
        (SOLVER + 'type: "RMSProp"', "solver.prototxt:2: type 'RMSProp' is not supported"),
        (SOLVER + 'lr_policy: "plateau"', ":2: lr_policy 'plateau' is not supported"),
        (SOLVER + "sparse_mode: SPARSE_UPDATE sparsity_target: 80", ":2: sparsity_target is 80"),
        ('net: "net.prototxt" base_lr: 1', "it has no max_iter"),
        ('net: "gone.prototxt"', "with --net"),
        (NETWORK, "it is a network"),
    ],
)
def test_convert_refuses_what_it_cannot_carry(espalier, solver, message):
    (espalier.folder / "solver.prototxt").write_text(solver)
    (espalier.folder / "net.prototxt").write_text(NETWORK)
    assert message in espalier.error("convert", "solver.prototxt", "-o", "c.yaml")
    assert not (espalier.folder / "c.yaml").exists()


def test_cityscapes_gives_every_step_of_tis_log(espalier, reference_data):
    folder = reference_data / "jacinto/cityscapes"
    espalier("convert", folder / "solver.prototxt", "-o", "c.yaml")
    (stage,) = espalier.json("run", "c.yaml", "--dry-run")["stages"]
    with open(folder / "steps.csv") as file:
        log = [list(map(float, row.values())) for row in csv.DictReader(file)]
    steps = [[step["iteration"], step["factor"], step["sparsity"]] for step in stage["steps"]]
    assert len(log) == 22
    np.testing.assert_allclose(steps, log, rtol=0, atol=0.002)
    data = yaml.safe_load((espalier.folder / "c.yaml").read_text())["data"]
    assert (data["format"], data["ignore_label"]) == ("masks", 255)


def test_voc_is_cut_and_warns_that_its_target_is_out_of_reach(espalier, reference_data):
    said = espalier(
        "convert", reference_data / "jacinto/voc/solver.prototxt", "-o", "c.yaml"
    ).stdout
    assert "PriorBox" in said and "DetectionOutput" in said
    config = yaml.safe_load((espalier.folder / "c.yaml").read_text())
    assert config["model"]["outputs"] == ["mbox_loc", "mbox_conf_flatten"]
    assert (config["data"]["format"], config["stages"][0]["loss"]) == ("images", "match")
    warning = espalier("run", "c.yaml", "--dry-run", status=1).stderr
    assert "target 0.7" in warning and "at most 0.661" in warning and "never pruned" in warning


@pytest.mark.parametrize("form", ["data", "double", "legacy", "v1", "raw32", "raw64"])
def test_a_copy_keeps_its_form_its_other_layers_and_unknown_fields(espalier, form):
    weights = draw_weights() | {"elsewhere": [np.arange(3.0)]}
    model = write_weights(espalier, weights, form, caffemodel.field(8404, "kept"))
    espalier("export", *model, "--outputs", "conv", "-o", "copy.caffemodel")
    source, copy = espalier.folder / "net.caffemodel", espalier.folder / "copy.caffemodel"
    assert copy.stat().st_size == source.stat().st_size
    assert copy.read_bytes().count(b"kept") == source.read_bytes().count(b"kept") > 0
    for name, blobs in weights.items():
        for written, blob in zip(caffemodel.read(copy)[name], blobs, strict=True):
            np.testing.assert_array_equal(written, blob.ravel())


def test_a_folded_model_is_refused(espalier):
    espalier("export", *write_weights(espalier, draw_weights()), "-o", "folded.onnx")
    flags = ("--weights", "net.caffemodel", "-o", "copy.caffemodel")
    assert "last checkpoint" in espalier.error("export", "folded.onnx", *flags)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"other": [np.ones(3)]}, "weights for no layer of net.prototxt"),
        (
            {"stem": [np.ones((3, 32, 1, 1)), np.ones(32)]},
            "blob of 3x32x1x1, and the network needs",
        ),
        ({"stem": [np.ones((32, 3, 1, 1))]}, "layer 'stem' has 1 blobs, and the network needs 2"),
        ({"stem": [np.ones((32, 3, 1, 1)), np.full(32, np.nan)]}, "blob 1: it holds NaN"),
        ({}, "it is not a .caffemodel"),
    ],
)
def test_weights_that_do_not_fit_are_refused(espalier, weights, message):
    assert message in espalier.error("inspect", *write_weights(espalier, weights))


def test_a_file_that_is_cut_short_is_refused(espalier):
    model = write_weights(espalier, draw_weights())
    path = espalier.folder / "net.caffemodel"
    path.write_bytes(path.read_bytes()[:-100])
    assert "cut short" in espalier.error("inspect", *model)


def test_a_converted_solver_prunes_into_a_caffemodel(espalier):
    weights = draw_weights()
    write_weights(espalier, weights, "raw32")
    rule = "sparsity_target: 0.5 sparsity_start_factor: 0.55 sparsity_step_iter: 2"
    solver = f"{SOLVER} sparse_mode: SPARSE_UPDATE {rule} sparsity_threshold_maxratio: 1"
    convert(espalier, solver, "--weights", "net.caffemodel")
    x = np.random.default_rng(1).integers(0, 256, (12, 3, 8, 8), dtype=np.uint8)
    espalier.write_data((x, np.arange(12) % 4), (x, np.arange(12) % 4))
    changes = ["data.format=npy", "data.path=data", "stages.prune.optimizer.lr=1e-4"]
    espalier("run", "c.yaml", "--out", "out", *[part for c in changes for part in ("--set", c)])
    espalier("export", "out/model.onnx", "-o", "pruned.caffemodel")
    pruned = caffemodel.read(espalier.folder / "pruned.caffemodel")
    assert np.count_nonzero(pruned["conv"][0] == 0) == 32 * int(0.55 * 288)
    np.testing.assert_array_equal(pruned["stem"][0], weights["stem"][0].ravel())
    x = x.astype(np.float32) - 128
    unfolded = espalier.infer("net.prototxt", x, "--weights", "pruned.caffemodel")
    expected = espalier.infer("out/model.onnx", x)
    np.testing.assert_allclose(unfolded, expected, atol=1e-4 * np.abs(expected).max())


def test_convert_takes_the_size_that_a_data_layer_lacks(espalier):
    network = NETWORK.replace("crop_size: 8", "")
    config, _ = convert(espalier, SOLVER, "--shape", "1x3x9x7", network=network)
    assert config["model"]["input"] == [3, 9, 7]
    assert "--shape" in espalier.error("convert", "solver.prototxt", "-o", "other.yaml")


def test_a_later_run_keeps_the_source_and_the_configs_normalisation(espalier):
    write_weights(espalier, draw_weights())
    espalier.write_data(*[(np.ones((4, 3, 8, 8), np.uint8), np.zeros(4, int))] * 2)
    (espalier.folder / "run.yaml").write_text("""\
data: {format: npy, path: data, mean: 0.5}
model: {from: net.prototxt, weights: net.caffemodel}
stages: [{iterations: 1, batch: 2, loss: match, optimizer: {lr: 0}}]
""")
    assert "warning" not in espalier("run", "run.yaml", "--out", "first").stderr
    assert b"espalier.mean\x12\x030.5" in (espalier.folder / "first/model.onnx").read_bytes()
    checkpoint = next((espalier.folder / "first/checkpoints").iterdir())
    espalier("run", "run.yaml", "--out", "second", "--set", f"model={{from: {checkpoint}}}")
    assert "net.caffemodel" in espalier("export", "second/model.onnx", "-o", "x.caffemodel").stdout
