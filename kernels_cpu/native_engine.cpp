#include "kernels_cpu/native_engine.h"

#include "kernels_cpu/conv/conv.h"
#include "kernels_cpu/conv/spread.h"
#include "kernels_cpu/pool/pool.h"
#include "kernels_cpu/tensor/blend.h"
#include "kernels_cpu/tensor/elementwise.h"
#include "kernels_cpu/tensor/lines.h"
#include "kernels_cpu/tensor/multiply.h"

namespace espalier {

Launch NativeEngine::elementwise(Function function, const std::vector<Operand>& inputs,
                                 const Operand& y) {
    return map_elements(*this, function, inputs, y);
}

Launch NativeEngine::scale_shift(Rows rows, const Buffer& x, const Buffer& scale,
                                 const Buffer& shift, bool relu, const Buffer& y) {
    return scale_shift_rows(*this, rows, x, scale, shift, relu, y);
}

Launch NativeEngine::line_sums(Lines lines, const Buffer& x, float factor, const Buffer& sums) {
    return sum_lines(*this, lines, x, factor, sums);
}

Launch NativeEngine::line_maxima(Lines lines, const Buffer& x, bool last, const Buffer& maxima,
                                 const Buffer& places) {
    return find_maxima(*this, lines, x, last, maxima, places);
}

Launch NativeEngine::softmax(Lines lines, bool log, const Buffer& x, const Buffer& y) {
    return softmax_lines(*this, lines, log, x, y);
}

Launch NativeEngine::standardize(Rows rows, float epsilon, const Buffer& x, const Buffer& y) {
    return standardize_rows(*this, rows, epsilon, x, y);
}

Launch NativeEngine::multiply(const Operand& a, const Operand& b, const Operand& y) {
    return multiply_batches(*this, a, b, y);
}

Launch NativeEngine::blend(const Blend& blend, const Buffer& x, const Buffer& y) {
    return blend_lines(*this, blend, x, y);
}

Launch NativeEngine::pool(const PoolShape& shape, const Buffer& x, const Buffer& y,
                          const Buffer& trace) {
    if (trace) throw std::logic_error("the native engine does not train");
    return pool_planes(*this, shape, x, y);
}

Launch NativeEngine::conv(const ConvCall& call) {
    return convolve(*this, call);
}

Launch NativeEngine::from_columns(const ConvShape& shape, const Buffer& columns, const Buffer& y) {
    if (shape.planes.pointwise() && columns.memory == y.memory)
        return in_sequence("from_columns", {});
    return spread_taps(*this, shape, columns, {}, {}, y);
}

Launch NativeEngine::transposed_depthwise(const ConvShape& shape, const Buffer& x,
                                          const Buffer& weights, const Epilogue& epilogue,
                                          const Buffer& y) {
    return spread_taps(*this, shape, x, weights, epilogue, y);
}

}  // namespace espalier
