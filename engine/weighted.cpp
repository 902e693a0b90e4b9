#include "engine/weighted.h"

namespace espalier {

Buffer room_for_columns(Engine& engine, const ConvShape& shape, const Buffer& input) {
    if (shape.planes.pointwise()) return input;
    return engine.workspace(
        element_count({shape.groups, shape.filter_size(), shape.planes.output_pixels()}));
}

Launch apply_bias(Engine& engine, Rows channels, const Buffer& bias, bool relu, const Buffer& y) {
    if (!bias && !relu) return in_sequence("scale_shift", {});
    return engine.scale_shift(channels, y, {}, bias, relu, y);
}

}  // namespace espalier
