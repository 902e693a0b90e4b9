#include "kernels_cpu/conv/layer.h"

#include <algorithm>
#include <cmath>

namespace espalier {

simd::Finish finish_of(const Epilogue& epilogue) {
    simd::Finish finish{data_of(epilogue.bias),
                        data_of(epilogue.residual),
                        data_of(epilogue.slopes),
                        -INFINITY,
                        INFINITY,
                        epilogue.activation.value_or(Function::copy()),
                        epilogue.relu};
    if (finish.function.kind == shared::CLIP) {
        finish.low = finish.function.alpha;
        finish.high = finish.function.beta;
        finish.function = Function::copy();
    }
    if (finish.function.kind == shared::COPY && finish.relu) {
        finish.low = std::max(finish.low, 0.0F);
        finish.high = std::max(finish.high, 0.0F);
    }
    return finish;
}

simd::Layer layer_of(const ConvCall& call, const Buffer& x) {
    const ConvShape& shape = call.shape;
    return {geometry_of(shape.planes),
            narrow(shape.groups),
            narrow(shape.inputs),
            narrow(shape.outputs),
            data_of(x),
            data_of(call.weights.values),
            finish_of(call.epilogue),
            call.neighbours.max_pool ? 2 : 1,
            data_of(call.y)};
}

simd::Layer layer_now(const Cpu& cpu, simd::Layer layer) {
    layer.x = cpu.now(layer.x);
    layer.y = cpu.now(layer.y);
    layer.finish.residual = cpu.now(layer.finish.residual);
    return layer;
}

std::vector<Buffer> buffers_of(const ConvCall& call, const Buffer& x) {
    const Epilogue& epilogue = call.epilogue;
    const PackedWeights& weights = call.weights;
    std::vector buffers{x,
                        call.y,
                        weights.values,
                        weights.starts,
                        weights.positions,
                        epilogue.bias,
                        epilogue.residual,
                        epilogue.slopes};
    if (const auto& depthwise = call.neighbours.depthwise)
        buffers.insert(buffers.end(), {depthwise->weights, depthwise->epilogue.bias});
    return buffers;
}

}  // namespace espalier
