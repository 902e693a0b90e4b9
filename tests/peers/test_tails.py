"""A tail that selects is left out of what runs, and is in the ONNX export again."""

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.peers.onnx_peer import infer, run
from tests.peers.operator_cases import ints
from tests.peers.test_converted_onnx import typed_ports
from tests.support.onnx_text import declared_input, save

WEIGHTS = {"w": (8, 3, 3, 3), "w2": (8, 8, 1, 1), "head": (7, 8, 1, 1)}
BODY = (
    "c = Conv(x, w) r = Relu(c) d = Conv(r, w2) h = Conv(d, head) s = Sigmoid(h) "
    + ints("rows", 1, 7, -1)
    + "all = Reshape(s, rows) t = Transpose <perm = [0, 2, 1]> (all) "
    + ints("zero", 0)
    + ints("two", 2)
    + ints("four", 4)
    + ints("seven", 7)
    + ints("five", 5)
    + "boxes = Slice(t, zero, four, two) scores = Slice(t, four, seven, two) "
)


def best_five(opset):
    largest = (
        "ReduceMax <keepdims = 0> (scores, two)"
        if opset >= 18
        else "ReduceMax <axes = [2], keepdims = 0> (scores)"
    )
    column = "Unsqueeze(i, two)" if opset >= 13 else "Unsqueeze <axes = [2]> (i)"
    return f"""(float[1,3,8,8] x) => (float[1,5,4] y, int64[1,5] i) {{ {BODY}
        m = {largest} v, i = TopK(m, five) u = {column} {ints("wide", 1, 5, 4)}
        e = Expand(u, wide) y = GatherElements <axis = 1> (boxes, e) }}"""


def assert_stands_in(source, exported, inputs):
    onnx.checker.check_model(exported, full_check=True)
    assert typed_ports(exported) == typed_ports(source)
    before, after = (run(onnxruntime.InferenceSession(path), inputs) for path in (source, exported))
    for y, expected in zip(after, before, strict=True):
        assert expected.size > 1
        np.testing.assert_allclose(y, expected, rtol=2e-3 if y.dtype == np.float16 else 1e-5)


X = np.random.default_rng(1).standard_normal((1, 3, 8, 8), dtype=np.float32)


@pytest.mark.parametrize("opset", [11, 13, 17, 18, 21])
def test_the_export_stands_in_for_a_source_of_any_opset(espalier, opset):
    source = save(espalier, opset, best_five(opset), **WEIGHTS)
    said = espalier("export", source, "-o", "out.onnx").stderr
    assert "(TopK)" in said and "ends at 'all'" in said and "gives 'y', 'i'" in said
    assert_stands_in(source, espalier.folder / "out.onnx", [X])
    assert declared_input(espalier.folder / "out.onnx") == [1, 3, 8, 8]
    espalier("export", "out.onnx", "-o", "again.onnx")
    assert (espalier.folder / "again.onnx").read_bytes() == (
        espalier.folder / "out.onnx"
    ).read_bytes()


def test_what_runs_and_is_packed_is_the_part_before_it(espalier):
    source = save(espalier, 17, best_five(17), **WEIGHTS)
    onnx.utils.extract_model(source, espalier.folder / "head.onnx", ["x"], ["all"])
    (expected,) = run(onnxruntime.InferenceSession(espalier.folder / "head.onnx"), [X])
    assert "timed and packed ends at 'all'" in espalier("pack", source, "-o", "m.pack").stderr
    assert "timed and packed ends at 'all'" in espalier("time", source, "--runs", 3).stderr
    for model in (source, "m.pack"):
        np.testing.assert_allclose(infer(espalier, model, [X], 1)[0], expected, atol=1e-5)

    espalier("export", source, "-o", "cut.onnx", "--outputs", "s")
    assert [port.name for port in onnx.load(espalier.folder / "cut.onnx").graph.output] == ["s"]
    said = espalier("export", source, "-o", "npu.onnx", "--board", "rk3588-npu").stderr
    assert "has no tail" in said
    assert [port.name for port in onnx.load(espalier.folder / "npu.onnx").graph.output] == ["all"]


def test_suppression_in_a_branch_with_an_input_of_its_own(espalier):
    graph = f"""(float[1,3,8,8] x, int64[1] most) => (int64[K,3] y, float[1,8,6,6] d) {{ {BODY}
        by_class = Transpose <perm = [0, 2, 1]> (scores)
        n = NonMaxSuppression(boxes, by_class, most)
        size = Size(n) any = Cast <to = 9> (size)
        y = If(any) <then_branch = a () => (int64[K,3] p) {{ p = Add(n, two) }},
                     else_branch = b () => (int64[K,3] q) {{ q = Identity(n) }}> }}"""
    source = save(espalier, 17, graph, **WEIGHTS)
    assert [port["name"] for port in espalier.json("inspect", source)["outputs"]] == ["all", "d"]
    espalier("export", source, "-o", "out.onnx")
    assert_stands_in(source, espalier.folder / "out.onnx", [X, np.array([4])])


@pytest.mark.parametrize("quantize", ["none", "int8"])
def test_a_run_keeps_it_through_pruning_and_checkpoints(espalier, quantize):
    source = save(espalier, 12, best_five(12), **WEIGHTS)
    x = np.random.default_rng(2).standard_normal((16, 3, 8, 8), dtype=np.float32)
    for split in ("train", "test"):
        np.save(espalier.folder / f"data/{split}_x.npy", x)
        (espalier.folder / f"data/{split}_y.npy").unlink()
    (espalier.folder / "run.yaml").write_text(f"""
data: {{format: npy, path: data}}
model: {{from: source.onnx, task: values}}
stages:
  - {{iterations: 3, batch: 4, loss: match, optimizer: {{type: adam, lr: 0.001}},
     sparsity: {{target: 0.25, start_factor: 0.25}}}}
export: {{quantize: {quantize}}}
accuracy_floor: none""")
    assert "tail that selects" in espalier("run", "run.yaml", "--out", "out").stderr
    exported = espalier.folder / "out/model.onnx"
    assert typed_ports(exported) == typed_ports(source)
    (whole,) = infer(espalier, exported, [X], 1)
    boxes, places = run(onnxruntime.InferenceSession(exported), [X])
    np.testing.assert_allclose(boxes[0], whole[0, :4, places[0]], atol=0.02)
    assert espalier.json("inspect", exported)["sparsity"] > 0
    espalier("run", "run.yaml", "--out", "out", "--resume")


def test_layers_with_weights_after_it_are_refused_with_a_cut(espalier):
    graph = f"""(float[1,3,8,8] x) => (float[] y) {{
        c = Conv(x, w) {ints("k", 2)} v, i = TopK(c, k) y = Conv(v, w2) }}"""
    message = espalier.error("inspect", save(espalier, 17, graph, **WEIGHTS))
    assert "TopK: 'topk1'" in message and "--outputs c" in message


def with_ending(ending, ports="float[1,3,8,8] x", outputs="float[1,36,2] y"):
    """`ending` makes the outputs from each anchor's two best scores, `v`, and their places, `i`."""
    return f"({ports}) => ({outputs}) {{ {BODY} v, i = TopK(scores, two) {ending} }}"


def as_function(model):
    body = '<domain: "mine", opset_import: ["": 17]> Twice (a) => (b) { b = Add(a, a) }'
    model.functions.append(onnx.parser.parse_function(body))
    model.opset_import.append(onnx.helper.make_opsetid("mine", 1))


def with_weights_as_inputs(model):
    for weight in model.graph.initializer:
        model.graph.input.append(onnx.helper.make_tensor_value_info(weight.name, 1, weight.dims))


def as_our_own(model):
    model.producer_name = "espalier"


BRANCH_OF_HALVES = """size = Size(i) any = Cast <to = 9> (size) half = Cast <to = 10> (v)
    z = If(any) <then_branch = a () => (float16[1,36,2] p) { p = Neg(half) },
                 else_branch = b () => (float16[1,36,2] q) { q = Identity(half) }>
    y = Cast <to = 1> (z)"""


@pytest.mark.parametrize(
    ("opset", "ending", "change"),
    [
        (11, "y = Softmax(v)", None),
        (12, "y = LogSoftmax <axis = -1> (v)", None),
        (17, "y = mine.Twice(v)", as_function),
        (17, "y = Neg(v)", with_weights_as_inputs),
        (17, "y = Neg(v)", as_our_own),
    ],
)
def test_tails_as_tools_leave_them(espalier, opset, ending, change):
    source = save(espalier, opset, with_ending(ending), **WEIGHTS)
    if change:
        change(model := onnx.load(source))
        onnx.save(model, source)
    espalier("export", source, "-o", "out.onnx")
    assert_stands_in(source, espalier.folder / "out.onnx", [X])
    assert declared_input(espalier.folder / "out.onnx") == [1, 3, 8, 8]


def test_a_branch_of_halves_becomes_one_of_floats(espalier):
    source = save(espalier, 17, with_ending(BRANCH_OF_HALVES), **WEIGHTS)
    espalier("export", source, "-o", "out.onnx")
    files = (source, espalier.folder / "out.onnx")
    before, after = (run(onnxruntime.InferenceSession(path), [X])[0] for path in files)
    np.testing.assert_allclose(after, before, rtol=2e-3)


def test_an_output_of_narrow_integers_that_the_tail_reads_on(espalier):
    outputs = "int32[1,36,2] y, int32[1,36,2] z"
    graph = with_ending(
        "y = Cast <to = 6> (i) n = Cast <to = 6> (two) z = Add(y, n)", outputs=outputs
    )
    source = save(espalier, 17, graph, **WEIGHTS)
    espalier("export", source, "-o", "out.onnx")
    assert_stands_in(source, espalier.folder / "out.onnx", [X])


def test_an_input_that_only_the_tail_reads_keeps_its_place(espalier):
    graph = with_ending("y = Mul(v, gain)", "float[1] gain, float[1,3,8,8] x")
    source = save(espalier, 17, graph, **WEIGHTS)
    espalier("export", source, "-o", "out.onnx")
    assert_stands_in(source, espalier.folder / "out.onnx", [np.float32([3]), X])


def test_a_vendors_operator_among_the_standard_ones_is_kept(espalier):
    source = save(espalier, 11, with_ending("y = Polish_TRT(v)"), **WEIGHTS)
    espalier("export", source, "-o", "out.onnx")
    last = onnx.load(espalier.folder / "out.onnx").graph.node[-1]
    assert (last.op_type, last.domain) == ("Polish_TRT", "")


def test_a_pack_of_it_can_be_exported(espalier):
    graph = with_ending("y = Cast <to = 6> (i)", outputs="int32[1,36,2] y")
    espalier("pack", save(espalier, 17, graph, **WEIGHTS), "-o", "m.pack")
    espalier("export", "m.pack", "-o", "out.onnx")
    assert declared_input(espalier.folder / "out.onnx")[1:] == [3, 8, 8]


def test_another_size_needs_a_cut(espalier):
    source = save(espalier, 17, best_five(17), **WEIGHTS)
    export = ["export", source, "-o", "out.onnx", "--shape", "1x3x12x12"]
    assert "--outputs" in espalier.error(*export)
    espalier(*export, "--outputs", "s")
