"""Small graphs that between them make export write every operator, in each of its forms.

Each is an opset and some nodes from `x` to `y`, in ONNX's text syntax. `x` is 1 x 4 x 8 x 10.
"""

INPUT = (1, 4, 8, 10)

WEIGHTS = {
    "w": (4, 4, 3, 3),
    "w1": (4, 4, 1, 1),
    "wd": (4, 1, 3, 3),
    "wg": (4, 2, 3, 3),
    "wt": (4, 3, 4, 4),
    "wrow": (4, 4, 3),
    "fc": (5, 4),
    "square": (4, 4),
    "wide": (320, 5),
    "last": (10, 6),
    "b": (4,),
    "b5": (5,),
    "each": (4, 1, 1),
    "plane": (1, 1, 8, 10),
}


def ints(name, *values):
    listed = ", ".join(map(str, values))
    return f"{name} = Constant <value = int64[{len(values)}] {{{listed}}}> () "


def floats(name, *values):
    listed = ", ".join(map(str, values))
    return f"{name} = Constant <value = float[{len(values)}] {{{listed}}}> () "


def number(name, value):
    return f"{name} = Constant <value = float {{{value}}}> () "


def conv(output, source, settings="", weight="w"):
    return f"{output} = Conv <kernel_shape = [3, 3] {settings}> ({source}, {weight}, b) "


def pool(kind, kernel, stride, pad, settings=""):
    sizes = f"kernel_shape = [{kernel}, {kernel}], strides = [{stride}, {stride}]"
    return f"y = {kind} <{sizes}, pads = [{pad}, {pad}, {pad}, {pad}] {settings}> (x)"


def resize(mode, coordinates, rounding="floor", by="s"):
    settings = f'mode = "{mode}", coordinate_transformation_mode = "{coordinates}"'
    return f'y = Resize <{settings}, nearest_mode = "{rounding}"> (x, , {by})'


SAME = ", pads = [1, 1, 1, 1]"
HALVE = SAME + ", strides = [2, 2]"
TWICE = floats("s", 1, 1, 2, 2)
CLASSIFY = "y = Gemm <transB = 1> (f, fc, b5)"
GATE = "m = GlobalAveragePool(x) c = Conv <kernel_shape = [1, 1]> (m, w1, b) "

CASES = {
    "conv": (13, conv("y", "x")),
    "dilated conv": (13, conv("y", "x", ", dilations = [2, 2], pads = [2, 2, 2, 2]")),
    "grouped conv": (13, conv("y", "x", ", group = 2", "wg")),
    "depthwise conv": (13, conv("y", "x", ", group = 4" + HALVE, "wd")),
    "lopsided conv": (13, conv("y", "x", ", pads = [0, 0, 1, 1], strides = [2, 2]")),
    "same upper": (13, conv("y", "x", ', auto_pad = "SAME_UPPER", strides = [2, 2]')),
    "same lower": (13, conv("y", "x", ', auto_pad = "SAME_LOWER"')),
    "valid": (13, conv("y", "x", ', auto_pad = "VALID"')),
    "conv of rows": (
        13,
        ints("s", 1, 4, 80) + "r = Reshape(x, s) y = Conv <kernel_shape = [3]> (r, wrow)",
    ),
    "one weight twice": (13, conv("c", "x", SAME) + "r = Relu(c) " + conv("y", "r")),
    "transposed conv": (
        13,
        f"y = ConvTranspose <kernel_shape = [4, 4] {HALVE}> (x, wt)",
    ),
    "output padding": (
        13,
        f"y = ConvTranspose <kernel_shape = [3, 3], output_padding = [1, 1] {HALVE}> (x, w, b)",
    ),
    "grouped transposed conv": (
        13,
        f"y = ConvTranspose <kernel_shape = [3, 3], group = 2 {HALVE}> (x, wg)",
    ),
    "transposed conv, same": (
        13,
        "y = ConvTranspose <kernel_shape = [3, 3], strides = [2, 2], "
        'auto_pad = "SAME_UPPER"> (x, w)',
    ),
    "global pool and linear": (
        13,
        conv("c", "x") + "m = GlobalAveragePool(c) f = Flatten(m) " + CLASSIFY,
    ),
    "mean and linear": (13, "f = ReduceMean <axes = [2, 3], keepdims = 0> (x) " + CLASSIFY),
    "global maximum": (13, "m = GlobalMaxPool(x) f = Flatten(m) " + CLASSIFY),
    "maximum by axes": (13, "y = ReduceMax <axes = [2, 3], keepdims = 0> (x)"),
    "squeeze and linear": (
        11,
        "m = GlobalAveragePool(x) f = Squeeze <axes = [2, 3]> (m) " + CLASSIFY,
    ),
    "view and product": (
        13,
        ints("s", 1, -1) + "f = Reshape(x, s) p = MatMul(f, wide) y = Add(p, b5)",
    ),
    "product on the last axis": (13, "y = MatMul(x, last)"),
    "batch norm": (
        13,
        floats("v", 1, 2, 0.5, 3) + "y = BatchNormalization <epsilon = 0.01> (x, b, v, b, v)",
    ),
    "max pool": (13, pool("MaxPool", 3, 2, 1)),
    "max pool up": (13, pool("MaxPool", 3, 2, 0, ", ceil_mode = 1")),
    "max pool that drops": (13, pool("MaxPool", 2, 3, 1, ", ceil_mode = 1")),
    "max pool, same": (13, 'y = MaxPool <kernel_shape = [2, 2], auto_pad = "SAME_UPPER"> (x)'),
    "average": (13, pool("AveragePool", 2, 2, 0)),
    "average inside": (13, pool("AveragePool", 3, 1, 1)),
    "average inside, up": (13, pool("AveragePool", 3, 2, 1, ", ceil_mode = 1")),
    "average with padding": (13, pool("AveragePool", 3, 1, 1, ", count_include_pad = 1")),
    "average with padding, up": (
        19,
        pool("AveragePool", 3, 2, 1, ", count_include_pad = 1, ceil_mode = 1"),
    ),
    "average with no padding, up": (
        19,
        pool("AveragePool", 3, 2, 0, ", count_include_pad = 1, ceil_mode = 1"),
    ),
    "average, same": (13, 'y = AveragePool <kernel_shape = [3, 3], auto_pad = "SAME_UPPER"> (x)'),
    "leaky relu": (13, "y = LeakyRelu(x)"),
    "leaky relu by a tenth": (13, "y = LeakyRelu <alpha = 0.1> (x)"),
    "prelu": (13, "y = PRelu(x, each)"),
    "clip": (13, number("l", 0) + number("h", 0.6) + "y = Clip(x, l, h)"),
    "clip from below": (13, number("l", 0.1) + "y = Clip(x, l)"),
    "old clip": (9, "y = Clip <min = -0.5, max = 0.5> (x)"),
    "curves": (13, "s = Sigmoid(x) t = Tanh(s) e = Exp(t) y = Sqrt(e)"),
    "hard sigmoid": (13, "y = HardSigmoid(x)"),
    "hard sigmoid, moved": (13, "y = HardSigmoid <alpha = 0.3, beta = 0.4> (x)"),
    "hard swish": (14, "y = HardSwish(x)"),
    "hard swish in parts": (13, "g = HardSigmoid <alpha = 0.16666667> (x) y = Mul(x, g)"),
    "hard gate": (17, GATE + "g = HardSigmoid <alpha = 0.16666667> (c) y = Mul(g, x)"),
    "hard gate, second": (17, GATE + "g = HardSigmoid <alpha = 0.16666667> (c) y = Mul(x, g)"),
    "hard gate, spelt out": (
        17,
        GATE + "g = HardSigmoid <alpha = 0.16666667, beta = 0.5> (c) y = Mul(x, g)",
    ),
    "soft gate": (13, GATE + "g = Sigmoid(c) y = Mul(x, g)"),
    "constants": (
        13,
        number("k", 3) + "a = Sub(x, each) m = Mul(a, plane) d = Div(m, k) y = Sub(k, d)",
    ),
    "extremes": (13, "t = Tanh(x) m = Min(x, t) y = Max(m, each)"),
    "power": (13, number("k", 2) + "y = Pow(x, k)"),
    "sum of three": (13, "t = Tanh(x) r = Relu(x) y = Sum(x, t, r)"),
    "dropout": (13, "y = Dropout(x)"),
    "softmax": (13, "y = Softmax <axis = 1> (x)"),
    "last softmax": (13, "y = Softmax(x)"),
    "log softmax": (13, "y = LogSoftmax <axis = 1> (x)"),
    "old softmax": (11, "f = Flatten(x) y = Softmax(f)"),
    "mean of channels": (13, "y = ReduceMean <axes = [1]> (x)"),
    "mean of rows": (18, ints("a", -1) + "y = ReduceMean <keepdims = 0> (x, a)"),
    "argmax": (13, "y = ArgMax <axis = 1> (x)"),
    "argmax, dropped": (13, "y = ArgMax <axis = 1, keepdims = 0> (x)"),
    "flatten": (13, "y = Flatten <axis = 2> (x)"),
    "unsqueeze": (13, ints("a", 2) + "y = Unsqueeze(x, a)"),
    "shuffle": (
        13,
        ints("g", 1, 2, 2, 8, 10)
        + ints("s", 1, 4, 8, 10)
        + "r = Reshape(x, g) t = Transpose <perm = [0, 2, 1, 3, 4]> (r) y = Reshape(t, s)",
    ),
    "boxes": (
        13,
        ints("s", 1, -1, 2)
        + "t = Transpose <perm = [0, 2, 3, 1]> (x) r = Reshape(t, s) y = Softmax <axis = 2> (r)",
    ),
    "split": (13, "p, q = Split <axis = 1> (x) y = Concat <axis = 1> (q, p)"),
    "slice": (13, ints("f", 1) + ints("t", -1) + ints("a", 3) + "y = Slice(x, f, t, a)"),
    "every other": (
        13,
        ints("f", 1, 0)
        + ints("t", 2**63 - 1, 2**63 - 1)
        + ints("a", 2, 3)
        + ints("s", 2, 2)
        + "y = Slice(x, f, t, a, s)",
    ),
    "old slice": (9, "y = Slice <starts = [1], ends = [3], axes = [1]> (x)"),
    "join rows": (13, "t = Tanh(x) y = Concat <axis = -1> (x, t)"),
    "depth to space": (13, "y = DepthToSpace <blocksize = 2> (x)"),
    "pixel shuffle": (13, 'y = DepthToSpace <blocksize = 2, mode = "CRD"> (x)'),
    "pad": (13, ints("p", 0, 0, 1, 2, 0, 0, 0, 1) + "y = Pad(x, p)"),
    "pad with a value": (9, "y = Pad <pads = [0, 1, 0, 0, 0, 1, 0, 1], value = 2.0> (x)"),
    "reflect": (13, ints("p", 0, 0, 1, 1, 0, 0, 1, 1) + 'y = Pad <mode = "reflect"> (x, p)'),
    "edge": (13, ints("p", 0, 0, 1, 1, 0, 0, 1, 1) + 'y = Pad <mode = "edge"> (x, p)'),
    "nearest": (13, TWICE + resize("nearest", "asymmetric")),
    "plain resize": (13, TWICE + "y = Resize(x, , s)"),
    "bilinear": (13, TWICE + resize("linear", "half_pixel")),
    "pytorch's bilinear": (13, TWICE + resize("linear", "pytorch_half_pixel")),
    "corners": (13, TWICE + resize("linear", "align_corners")),
    "to a size": (13, ints("s", 1, 4, 11, 15) + resize("linear", "half_pixel", by=", s")),
    "to twice the size": (13, ints("s", 1, 4, 16, 20) + resize("nearest", "asymmetric", by=", s")),
    "upsample": (9, TWICE + "y = Upsample(x, s)"),
    "linear upsample": (9, TWICE + 'y = Upsample <mode = "linear"> (x, s)'),
    "old softmax of planes": (11, "y = Softmax <axis = 1> (x)"),
    "old softmax of pooled": (11, "m = GlobalAveragePool(x) y = Softmax <axis = 1> (m)"),
    "gate of linear layers": (
        13,
        ints("r", 1, 4)
        + ints("s", 1, 4, 1, 1)
        + "m = GlobalAveragePool(x) f = Reshape(m, r) l = MatMul(f, square) g = Sigmoid(l) "
        + "u = Reshape(g, s) y = Mul(x, u)",
    ),
    "scaled product": (13, "f = Flatten(x) y = Gemm <alpha = 0.5, beta = 2.0> (f, wide, b5)"),
    "tokens": (
        13,
        ints("s", 1, 4, 80)
        + "r = Reshape(x, s) t = Transpose <perm = [0, 2, 1]> (r) p = MatMul(t, square) "
        + "y = Add(p, b)",
    ),
    "a view by shape arithmetic": (
        13,
        ints("z", 0)
        + ints("rest", 2, -1)
        + "all = Shape(x) n = Gather(all, z) s = Concat <axis = 0> (n, rest) y = Reshape(x, s)",
    ),
    "uneven split": (
        11,
        "p, q = Split <axis = -1, split = [3, 7]> (x) y = Concat <axis = 3> (q, p)",
    ),
    "channels last": (
        13,
        "t = Transpose <perm = [0, 2, 3, 1]> (x) a = Add(t, b) r = Relu(a) "
        + "f = Flatten(r) y = MatMul(f, wide)",
    ),
    "two scales": (
        13,
        conv("c", "x", HALVE)
        + "g = Sigmoid(c) p = Mul(c, g) "
        + TWICE
        + 'u = Resize <mode = "nearest", coordinate_transformation_mode = "asymmetric", '
        + 'nearest_mode = "floor"> (p, , s) y = Concat <axis = 1> (u, x)',
    ),
    "erf": (13, "y = Erf(x)"),
    "gelu": (
        13,
        number("root", 1.4142135)
        + number("one", 1)
        + number("half", 0.5)
        + "d = Div(x, root) e = Erf(d) a = Add(e, one) h = Mul(x, half) y = Mul(h, a)",
    ),
    "mish": (13, "s = Softplus(x) t = Tanh(s) y = Mul(x, t)"),
    "sine and cosine": (13, "s = Sin(x) c = Cos(x) y = Sub(s, c)"),
    "elu": (13, "y = Elu <alpha = 0.5> (x)"),
    "log of abs": (13, number("one", 1) + "a = Abs(x) p = Add(a, one) y = Log(p)"),
    "sum of channels": (13, ints("a", 1) + "y = ReduceSum(x, a)"),
    "largest channel": (13, "y = ReduceMax <axes = [1]> (x)"),
    "attention": (
        13,
        ints("s", 1, 4, 80)
        + "q = Reshape(x, s) k = Transpose <perm = [0, 2, 1]> (q) y = MatMul(k, q)",
    ),
    "layer norm": (
        17,
        "t = Transpose <perm = [0, 2, 3, 1]> (x) y = LayerNormalization(t, b, b)",
    ),
    "instance norm": (13, "y = InstanceNormalization(x, b, b)"),
    "space to depth": (13, "y = SpaceToDepth <blocksize = 2> (x)"),
    "gather": (13, ints("i", 3, 0, 0, 2) + "y = Gather <axis = 1> (x, i)"),
    "expand": (
        13,
        ints("s", 1, 4, 8, 10)
        + "m = GlobalAveragePool(x) e = Expand(m, s) y = Concat <axis = 1> (x, e)",
    ),
    "residual": (
        13,
        conv("c", "x", HALVE)
        + "d = Conv <kernel_shape = [1, 1], strides = [2, 2]> (x, w1) y = Add(c, d)",
    ),
}
