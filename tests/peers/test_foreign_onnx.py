"""Files as other exporters write them give what ONNX Runtime gives, at any batch size."""

import json
import re
import shlex

import onnx
import pytest

from tests.peers.onnx_peer import assert_matches
from tests.support.onnx_text import save

# Each has a 4 x 6 x 5 image, at a fixed batch of 1.
FIXED_BATCH = {
    "old softmax": (9, "y = Softmax <axis = 2> (x)"),
    "old upsample": (7, 'y = Upsample <scales = [1.0, 1.0, 2.0, 1.5], mode = "linear"> (x)'),
    "old resize": (10, "s = Constant <value = float[4] {1, 1, 0.5, 3}> () y = Resize(x, s)"),
    "old clip and pad": (
        9,
        "c = Clip <max = 0.5> (x) y = Pad <pads = [0,0,1,0,0,0,0,2], value = 3.0> (c)",
    ),
    "clip with no minimum": (13, "m = Constant <value = float {0.5}> () y = Clip(x, , m)"),
    "view": (13, "s = Constant <value_ints = [1, 2, 2, -1]> () y = Reshape(x, s)"),
    "batch folded into channels": (
        13,
        """s = Constant <value_ints = [2, 60]> () r = Reshape(x, s) m = Softmax(r)
        b = Constant <value_ints = [1, 4, 30]> () y = Reshape(m, b)""",
    ),
    "resize to sizes": (
        13,
        's = Constant <value_ints = [1, 4, 7, 13]> () y = Resize <mode = "linear"> (x, , , s)',
    ),
    "resize some axes": (
        18,
        "s = Constant <value_ints = [15, 6]> () y = Resize <axes = [3, 2]> (x, , , s)",
    ),
    "tensorflow's nearest": (
        11,
        """r = Constant <value = float[0] {}> () s = Constant <value = int64[4] {1, 4, 9, 7}> ()
        y = Resize <coordinate_transformation_mode = "tf_half_pixel_for_nn",
                    nearest_mode = "floor"> (x, r, r, s)""",
    ),
    "split and chains": (
        18,
        """a, b, c = Split <axis = 2, num_outputs = 3> (x)
        m = Max(a, b, c) s = Sum(a, m, c) y = Min(s, b)""",
    ),
    "dropout and a whole power": (
        13,
        "d = Dropout(x) e = Constant <value = int64 {3}> () y = Pow(d, e)",
    ),
    "indices as floats": (
        13,
        "i = ArgMax <axis = 1> (x) f = Cast <to = 1> (i) y = Mul(f, x)",
    ),
    "a shuffle by Gather": (
        13,
        """s = Constant <value_ints = [2, 2, 30]> () r = Reshape(x, s)
        t = Transpose <perm = [1, 0, 2]> (r) u = Constant <value_ints = [2, -1, 2, 6, 5]> ()
        v = Reshape(t, u) i = Constant <value_int = 1> () y = Gather(v, i)""",
    ),
    "a table of indices": (
        13,
        "i = Constant <value = int64[2,3] {5, 0, -1, 2, 2, 1}> () y = Gather <axis = 2> (x, i)",
    ),
    "the last of an axis": (13, "i = Constant <value_int = -1> () y = Gather <axis = -1> (x, i)"),
    "attention with heads in the batch": (
        13,
        """s = Constant <value_ints = [2, 2, 30]> () q = Reshape(x, s)
        k = Transpose <perm = [0, 2, 1]> (q) a = MatMul(k, q) m = Softmax(a) o = MatMul(q, m)
        b = Constant <value_ints = [1, 4, 6, 5]> () y = Reshape(o, b)""",
    ),
    "a product with a list": (
        13,
        "v = Constant <value_floats = [1.0, 2.0, 0.5, 3.0, -1.0]> () y = MatMul(x, v)",
    ),
    "gelu": (20, "y = Gelu(x)"),
    "gelu by tanh": (20, 'y = Gelu <approximate = "tanh"> (x)'),
    "mish": (18, "y = Mish(x)"),
    "group norm": (
        21,
        """g = Constant <value_floats = [1.0, 2.0, 0.5, 3.0]> ()
        b = Constant <value_floats = [0.0, 1.0, -1.0, 2.0]> ()
        y = GroupNormalization <num_groups = 2> (x, g, b)""",
    ),
    "layer norm with no bias": (
        17,
        "g = Constant <value_floats = [1.0, 2.0, 0.5, 3.0, 1.0]> () y = LayerNormalization(x, g)",
    ),
    "global response norm": (
        18,
        """a = Constant <value_ints = [2, 3]> () n = ReduceL2(x, a)
        c = Constant <value_ints = [1]> () m = ReduceMean(n, c) r = Div(n, m) y = Mul(x, r)""",
    ),
    "a tile": (13, "r = Constant <value_ints = [1, 2, 1, 3]> () y = Tile(x, r)"),
    "a mean beside a dilated average": (
        19,
        """p = AveragePool <kernel_shape = [2, 2], dilations = [2, 2]> (x)
        a = Constant <value_ints = [1]> () y = ReduceMean(p, a)""",
    ),
}


@pytest.mark.parametrize("name", FIXED_BATCH)
def test_a_file_fixed_to_one_image_takes_two(espalier, name):
    opset, nodes = FIXED_BATCH[name]
    source = save(espalier, opset, f"(float[1,4,6,5] x) => (float[] y) {{ {nodes} }}")
    assert_matches(espalier, source, (4, 6, 5))


def test_several_inputs_and_shape_arithmetic_on_free_sizes(espalier):
    graph = """(float[N,2,H,W] b, float[N,2,1,1] a) => (float[N,2,P] z, float[N,2,A,B] y)
    <int64[1] zero = {0}, int64[1] two = {2}, int64[2] grow = {2, 3}> {
        x = Mul(a, b)
        shape = Shape(x)
        front = Slice(shape, zero, two)
        sides = Shape <start = 2> (x)
        larger = Mul(sides, grow)
        sizes = Concat <axis = 0> (front, larger)
        y = Resize(x, , , sizes)
        area = ReduceProd(sides)
        rows = Concat <axis = 0> (front, area)
        z = Reshape(x, rows) }"""
    source = save(espalier, 17, graph)
    assert_matches(espalier, source, [(2, 3, 4), (2, 1, 1)], [(2, 7, 5), (2, 1, 1)])


def test_align_corners_is_refused_where_runtimes_differ(espalier):
    graph = """(float[1,1,5,5] x) => (float[] y) <float[4] s = {1, 1, 1.5, 1.5}> {
        y = Resize <mode = "linear", coordinate_transformation_mode = "align_corners"> (x, , s) }"""
    assert "Resize with align_corners" in espalier.error("inspect", save(espalier, 13, graph))


def test_the_suggested_cut_works_in_a_shell_and_in_a_config(espalier):
    graph = """(float[N,1,12,12] x) => (float[] y) {
        a = Conv(x, w) b = Relu(a) c = Tanh(a) d = Tan(b) e = Add(d, c) y = Atan(e) }"""
    source = save(espalier, 13, graph, w=(2, 1, 3, 3))
    model = onnx.load(source)
    names = {"b": '-it\'s $(b), "too"', "c": "/head/c:0"}
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    onnx.save(model, source)

    message = espalier.error("inspect", source)
    assert "Tan: 'tan1'" in message and "Atan: 'atan1'" in message
    flags = shlex.split(re.search("--outputs.*", message)[0])
    espalier("export", source, "-o", "cut.onnx", *flags)
    outputs = re.search("model.outputs: (.*)", message)[1]
    config = f"model: {{from: {json.dumps(str(source))}, outputs: {outputs}}}"
    (espalier.folder / "cut.yaml").write_text(config)
    espalier("run", "cut.yaml", "--out", "out")
    for path in ("cut.onnx", "out/model.onnx"):
        graph = onnx.load(espalier.folder / path).graph
        assert [output.name for output in graph.output] == list(names.values())


def test_parts_of_a_sequence(espalier):
    graph = """(float[N, 5, 4] x) => (float[N, 1, 4] last, float[N, 5, 3] most) {
        two = Constant<value_int = 2>()
        sizes = Constant<value_ints = [3, 1]>()
        first = Constant<value_int = 0>()
        end = Constant<value_int = -1>()
        pairs = SplitToSequence<axis = 1>(x, two)
        parts = SplitToSequence<axis = -1>(x, sizes)
        last = SequenceAt(pairs, end)
        most = SequenceAt(parts, first)
    }"""
    assert_matches(espalier, save(espalier, 17, graph), (5, 4))


def test_external_data_is_counted_and_never_overwritten(espalier):
    graph = "(float[1, 300] x) => (float[1, 7] y) { y = MatMul(x, w) }"
    path = save(espalier, 17, graph, w=(300, 7))
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights")
    assert espalier.json("inspect", path)["bytes"] == path.stat().st_size + 300 * 7 * 4
    assert "also an input" in espalier.error("export", path, "-o", path.parent / "weights")


def test_a_maximum_over_the_image_is_a_global_pool(espalier):
    graph = """(float[N, 3, 4, 5] x) => (float[N, 3] y) {
        y = ReduceMax<axes = [-1, 2], keepdims = 0>(x)
    }"""
    assert_matches(espalier, save(espalier, 17, graph), (3, 4, 5))
