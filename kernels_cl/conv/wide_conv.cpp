#include "kernels_cl/conv/wide_conv.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "kernels_cl/conv/conv_wide.cl.h"

namespace espalier {
namespace {

/// `leading` holds the input and the weights, whose form differs between dense and sparse.
Launch bind_wide(Device& device, const ConvShape& shape, std::int64_t rows, bool sparse,
                 std::vector<Argument> leading, const Epilogue& epilogue, const Buffer& y) {
    leading.insert(leading.end(), {y, planes_argument(shape.planes), channels_argument(shape)});
    return bind_with_epilogue(
        device, conv_wide_cl, "conv",
        window_defines(shape.planes).set("ROWS", rows).set("SPARSE", sparse ? 1 : 0),
        {shape.planes.output_pixels(), divide_up(shape.outputs, rows), shape.groups},
        std::move(leading), epilogue);
}

}  // namespace

Launch conv_wide(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                 const Epilogue& epilogue, const Buffer& y) {
    const auto rows = std::min<std::int64_t>(8, std::bit_ceil<std::uint64_t>(shape.outputs));
    Launch launch = bind_wide(device, shape, rows, false, {x, weights}, epilogue, y);
    launch.name = "dense";
    return launch;
}

Launch conv_wide(Device& device, const ConvShape& shape, const Buffer& x,
                 const PackedWeights& weights, const Epilogue& epilogue, const Buffer& y) {
    return bind_wide(device, shape, weights.rows, true,
                     {x, weights.values, weights.starts, weights.positions}, epilogue, y);
}

}  // namespace espalier
