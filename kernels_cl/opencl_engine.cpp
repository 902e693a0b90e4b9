#include "kernels_cl/opencl_engine.h"

#include <stdexcept>

#include "engine/half_layers.h"
#include "kernels_cl/conv/columns.h"
#include "kernels_cl/conv/conv.h"
#include "kernels_cl/conv/direct_conv.h"
#include "kernels_cl/pool/pool.h"
#include "kernels_cl/tensor/blend.h"
#include "kernels_cl/tensor/elementwise.h"
#include "kernels_cl/tensor/lines.h"
#include "kernels_cl/tensor/multiply.h"
#include "kernels_cl/tensor/pointwise.h"

namespace espalier {
namespace {

/// A kernel would take any other buffer for floats too, and read past its end.
void require_floats(const auto&... buffers) {
    if (((buffers.element != Element::float32) || ...))
        throw std::logic_error("the OpenCL kernels take only floats");
}

}  // namespace

Launch OpenClEngine::elementwise(Function function, const std::vector<Operand>& inputs,
                                 const Operand& y) {
    for (const Operand& input : inputs) require_floats(input.buffer);
    require_floats(y.buffer);
    return espalier::elementwise(*this, function, inputs, y);
}

Launch OpenClEngine::scale_shift(Rows rows, const Buffer& x, const Buffer& scale,
                                 const Buffer& shift, bool relu, const Buffer& y) {
    require_floats(x, scale, shift, y);
    return espalier::scale_shift(*this, rows, x, scale, shift, relu, y);
}

Launch OpenClEngine::line_sums(Lines lines, const Buffer& x, float factor, const Buffer& sums) {
    require_floats(x, sums);
    return espalier::line_sums(*this, lines, x, factor, sums);
}

Launch OpenClEngine::line_maxima(Lines lines, const Buffer& x, bool last, const Buffer& maxima,
                                 const Buffer& places) {
    require_floats(x, maxima, places);
    return espalier::line_maxima(*this, lines, x, last, maxima, places);
}

Launch OpenClEngine::softmax(Lines lines, bool log, const Buffer& x, const Buffer& y) {
    require_floats(x, y);
    return espalier::softmax(*this, lines, log, x, y);
}

Launch OpenClEngine::standardize(Rows rows, float epsilon, const Buffer& x, const Buffer& y) {
    require_floats(x, y);
    return espalier::standardize(*this, rows, epsilon, x, y);
}

Launch OpenClEngine::multiply(const Operand& a, const Operand& b, const Operand& y) {
    require_floats(a.buffer, b.buffer, y.buffer);
    return espalier::multiply(*this, a, b, y);
}

Launch OpenClEngine::blend(const Blend& blend, const Buffer& x, const Buffer& y) {
    require_floats(x, y);
    return espalier::blend(*this, blend, x, y);
}

Launch OpenClEngine::pool(const PoolShape& shape, const Buffer& x, const Buffer& y,
                          const Buffer& trace) {
    if (!pools_halves(info(), shape) || trace) require_floats(x, y);
    return espalier::pool(*this, shape, x, y, trace);
}

Launch OpenClEngine::conv(const ConvCall& call) {
    if (!convolves_halves(info(), call.shape))
        require_floats(call.x, call.epilogue.residual, call.y);
    if (!wide()) require_floats(call.weights.values);
    return convolve(*this, call);
}

Launch OpenClEngine::from_columns(const ConvShape& shape, const Buffer& columns, const Buffer& y) {
    require_floats(columns, y);
    return espalier::from_columns(*this, shape, columns, y);
}

Launch OpenClEngine::transposed_depthwise(const ConvShape& shape, const Buffer& x,
                                          const Buffer& weights, const Epilogue& epilogue,
                                          const Buffer& y) {
    if (!wide()) require_floats(x, weights, y);
    return conv_depthwise_transposed(*this, shape, x, weights, epilogue, y);
}

}  // namespace espalier
