"""A network of bench/networks.py on PyTorch's CUDA kernels, replayed as one CUDA graph."""

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional


def run_node(node: onnx.NodeProto, inputs: list[Tensor]) -> Tensor:
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    x = inputs[0]
    window = {"stride": given.get("strides"), "padding": given.get("pads", [])[:2]}
    match node.op_type:
        case "Conv":
            return functional.conv2d(
                *inputs, **window, dilation=given["dilations"], groups=given["group"]
            )
        case "ConvTranspose":
            return functional.conv_transpose2d(*inputs, **window, groups=given["group"])
        case "MaxPool":
            return functional.max_pool2d(x, given["kernel_shape"], **window)
        case "Relu":
            return x.relu()
        case "Clip":
            return functional.relu6(x)
        case "Add":
            return x + inputs[1]
        case "GlobalAveragePool":
            return x.mean((2, 3), keepdim=True)
        case "Flatten":
            return x.flatten(1)
        case "Gemm":
            return functional.linear(*inputs)
    raise NotImplementedError(node.op_type)


class CudaPeer:
    """`numbers` is floats; TF32, which the tensor cores round to 10 bits of mantissa; or halves."""

    def __init__(self, model: onnx.ModelProto, x: np.ndarray, numbers: str) -> None:
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = numbers == "TF32"
        self.x = torch.from_numpy(x)
        self.input = self.x.cuda()

        def converted(tensor: Tensor) -> Tensor:
            if numbers != "halves":
                return tensor
            layout = torch.channels_last if tensor.dim() == 4 else torch.preserve_format
            return tensor.to(torch.half, memory_format=layout)

        self.tensors = {
            each.name: converted(torch.tensor(numpy_helper.to_array(each), device="cuda"))
            for each in model.graph.initializer
        }

        def forward() -> Tensor:
            self.tensors["input"] = converted(self.input)
            for node in model.graph.node:
                y = run_node(node, [self.tensors[name] for name in node.input])
                self.tensors[node.output[0]] = y
            return y.float().contiguous()

        self.y = forward().cpu()  # cuDNN times its kernels now, which it cannot while recording.
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.output = forward()

    def run(self) -> np.ndarray:
        self.input.copy_(self.x)
        self.graph.replay()
        return self.y.copy_(self.output).numpy()
