"""Files as converters leave them give what ONNX Runtime gives, and keep their types in export."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
from PIL import Image

from tests.peers.onnx_peer import assert_matches, infer, operators, run
from tests.support.onnx_text import save

RANDOM = np.random.default_rng(3)


def typed_ports(path):
    session = onnxruntime.InferenceSession(path)
    return [(port.name, port.type) for port in session.get_inputs() + session.get_outputs()]


def assert_alike(espalier, source, x, tolerance):
    """Both files in Espalier, and the export in ONNX Runtime, against the source there."""
    exported = espalier.folder / "exported.onnx"
    espalier("export", source, "-o", exported)
    onnx.checker.check_model(exported, full_check=True)
    assert typed_ports(exported) == typed_ports(source)
    (expected,) = run(onnxruntime.InferenceSession(source), [x])
    assert np.ptp(expected.astype(float)) > 20 * tolerance
    results = [infer(espalier, model, [x], 1)[0] for model in (source, exported)]
    for y in results + run(onnxruntime.InferenceSession(exported), [x]):
        assert y.dtype == expected.dtype
        np.testing.assert_allclose(y.astype(float), expected.astype(float), rtol=0, atol=tolerance)


def with_constants(path, **constants):
    model = onnx.load(path)
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    onnx.save(model, path)
    return path


def some(dtype, *shape):
    if np.issubdtype(dtype, np.floating):
        return RANDOM.normal(size=shape).astype(dtype)
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def test_a_model_of_halves(espalier):
    graph = """(float16[1,4,5,5] x) => (float16[1,3,5,5] y) {
        c = Conv(x, w) f = Cast <to = 1> (c) t = Tanh(f) y = Cast <to = 10> (t) }"""
    source = with_constants(save(espalier, 17, graph), w=some(np.float16, 3, 4, 1, 1))
    assert_alike(espalier, source, some(np.float16, 1, 4, 5, 5), 2e-3)


def test_weights_of_halves_are_weights(espalier):
    graph = "(float[1,4,5,5] x) => (float[1,3,5,5] y) { v = Cast <to = 1> (w) y = Conv(x, v) }"
    source = with_constants(save(espalier, 17, graph), w=some(np.float16, 3, 4, 1, 1))
    assert_alike(espalier, source, some(np.float32, 1, 4, 5, 5), 1e-5)
    assert operators(espalier, source) == ["Conv"]


def test_nodes_in_any_order(espalier):
    for nodes in itertools.permutations(["y = Add(r, c)", "r = Relu(c)", "c = Conv(x, w)"]):
        graph = f"(float[1,2,3,3] x) => (float[] y) {{ {' '.join(nodes)} }}"
        assert operators(espalier, save(espalier, 17, graph, w=(2, 2, 1, 1))) == [
            "Conv",
            "Relu",
            "Add",
        ]


PIXELS = """(uint8[1,6,6,3] x) => (float[1,2,6,6] y) {
    t = Transpose <perm = [0, 3, 1, 2]> (x) f = Cast <to = 1> (t) y = Conv(f, w) }"""


def test_an_input_of_pixels_is_not_scaled(espalier):
    source = save(espalier, 17, PIXELS, w=(2, 3, 1, 1))
    x = some(np.uint8, 1, 6, 6, 3)
    assert_alike(espalier, source, x, 1e-3)
    (expected,) = run(onnxruntime.InferenceSession(source), [x])
    Image.fromarray(x[0]).save(espalier.folder / "x.png")
    espalier("infer", source, "--input", "x.png", "--output", "y.npy")
    np.testing.assert_allclose(np.load(espalier.folder / "y.npy"), expected, atol=1e-3)

    split = x, expected.transpose(0, 2, 3, 1)
    graph = PIXELS.replace(
        "y = Conv(f, w)", "c = Conv(f, w) y = Transpose <perm = [0, 2, 3, 1]> (c)"
    )
    source = save(espalier, 17, graph.replace("1,2,6,6", "1,6,6,2"), w=(2, 3, 1, 1))
    espalier.write_data(split, split)
    (espalier.folder / "data.yaml").write_text("data: {format: npy, path: data}")
    assert espalier.json("eval", source, "--config", "data.yaml")["rmse"] < 1e-3
    message = espalier.error("eval", source, "--config", "data.yaml", "--set", "data.std=0.25")
    assert "normalises them itself" in message


def test_arithmetic_on_bytes_is_refused_since_it_wraps(espalier):
    graph = "(uint8[1,4] x) => (float[1,4] y) { s = Add(x, x) y = Cast <to = 1> (s) }"
    assert "Add on integers" in espalier.error("inspect", save(espalier, 17, graph))


@pytest.mark.parametrize(("dtype", "zero"), [(np.int8, -3), (np.uint8, 120)])
def test_quantized_inputs_and_outputs(espalier, dtype, zero):
    name = np.dtype(dtype).name
    graph = f"""({name}[1,6,6,3] x) => ({name}[1,72] y) {{
        t = Transpose <perm = [0, 3, 1, 2]> (x) f = DequantizeLinear(t, s, z) c = Conv(f, w)
        q = QuantizeLinear(c, s, z) y = Flatten(q) }}"""
    source = with_constants(
        save(espalier, 17, graph, w=(2, 3, 1, 1)), s=np.float32(0.1), z=dtype(zero)
    )
    assert_alike(espalier, source, some(dtype, 1, 6, 6, 3), 1)


def test_classes_as_narrow_integers(espalier):
    graph = """(float[1,4,5,5] x) => (uint8[1,5,5] y) {
        c = Conv(x, w) i = ArgMax <axis = 1, keepdims = 0> (c) y = Cast <to = 2> (i) }"""
    assert_alike(
        espalier, save(espalier, 17, graph, w=(9, 4, 1, 1)), some(np.float32, 1, 4, 5, 5), 0
    )


class Samples:
    def __init__(self):
        self.rest = iter({"x": some(np.float32, 1, 3, 12, 12)} for _ in range(8))

    def get_next(self):
        return next(self.rest, None)


@pytest.mark.parametrize("per_channel", [False, True])
def test_the_integer_operators_of_onnx_runtime(espalier, per_channel):
    graph = """(float[1,3,12,12] x) => (float[1,5] y) {
        c = Conv <pads = [1, 1, 1, 1]> (x, w, b) r = Relu(c)
        p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r)
        d = Conv <pads = [1, 1, 1, 1]> (p, w2, b) l = LeakyRelu(d) a = Add(l, p)
        s = Sigmoid(a) m = Mul(a, s) j = Concat <axis = 1> (m, p)
        v = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (j) g = GlobalAveragePool(v)
        f = Flatten(g) h = Gemm <transB = 1> (f, fc, b) y = MatMul(h, last) }"""
    weights = {"w": (8, 3, 3, 3), "w2": (8, 8, 3, 3), "b": (8,), "fc": (8, 16), "last": (8, 5)}
    source = espalier.folder / "integers.onnx"
    quantize_static(
        save(espalier, 17, graph, **weights),
        source,
        Samples(),
        quant_format=QuantFormat.QOperator,
        activation_type=QuantType.QUInt8,
        per_channel=per_channel,
        reduce_range=True,
    )
    model = onnx.load(source)
    family = {"QLinearConv", "QLinearAdd", "QLinearConcat", "QGemm", "QLinearMatMul"}
    assert family <= {node.op_type for node in model.graph.node}
    (step,) = (numpy_helper.to_array(t) for t in model.graph.initializer if t.name == "y_scale")
    assert_alike(espalier, source, some(np.float32, 1, 3, 12, 12), 2.01 * step)


@pytest.mark.parametrize("seed", range(6))
def test_assignment_to_any_slices(espalier, seed):
    random = np.random.default_rng(seed)
    shape = (1, 4, 5, 6)
    places = [random.permutation(size)[: random.integers(1, size + 1)] for size in shape]
    places = [np.sort(each) if seed % 2 else each for each in places][: random.integers(2, 5)]
    indices = np.stack(np.meshgrid(*places, indexing="ij"), -1)
    picks = "".join(f"p{i + 1} = Gather <axis = {i}> (p{i}, i{i}) " for i in range(1, len(places)))
    graph = f"""(float[1,4,5,6] x) => (float[] y) {{
        p1 = Exp(x) {picks} y = ScatterND(x, indices, p{len(places)}) }}"""
    lists = {f"i{i}": each for i, each in enumerate(places) if i > 0}
    assert_matches(
        espalier, with_constants(save(espalier, 17, graph), indices=indices, **lists), shape[1:]
    )


def test_the_sizes_after_the_last_are_an_empty_list(espalier):
    graph = """(float[1,4,6] x) => (float[] y)
        <int64[1] three = {3}, int64[1] end = {9223372036854775807}, int64[3] first = {1, 6, 4}> {
        s = Shape(x) none = Slice(s, three, end) to = Concat <axis = 0> (first, none)
        e = Exp(x) y = Reshape(e, to) }"""
    assert_matches(espalier, save(espalier, 17, graph), (4, 6))


def test_a_scatter_to_places_that_are_no_slice_is_refused_by_name(espalier):
    graph = """(float[2,2] x, float[2] u) => (float[2,2] y) <int64[2,2] i = {0, 0, 1, 1}> {
        r = Relu(x) y = ScatterND(r, i, u) }"""
    message = espalier.error("inspect", save(espalier, 17, graph))
    assert "ScatterND at places that are no slice" in message and "--outputs r" in message


@pytest.mark.parametrize(
    "product",
    [
        "h = Mul(x, a) y = Mul(h, half)",
        "h = Mul(half, x) y = Mul(a, h)",
        "h = Mul(a, half) y = Mul(x, h)",
    ],
)
def test_a_gelu_that_is_spelt_out_is_one_layer_and_a_near_miss_is_not(espalier, product):
    for root, layers in [(1.4142135, 1), (1.4, 5)]:
        graph = f"""(float[1,3,4] x) => (float[] y)
        <float root = {{{root}}}, float one = {{1}}, float half = {{0.5}}> {{
            d = Div(x, root) e = Erf(d) a = Add(one, e) {product} }}"""
        source = save(espalier, 17, graph)
        assert len(operators(espalier, source)) == layers
        assert_matches(espalier, source, (3, 4))
