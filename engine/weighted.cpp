#include "engine/weighted.h"

#include "engine/conv/winograd.h"

namespace espalier {

Buffer pack_winograd(Engine& engine, const ConvShape& shape, const std::vector<float>& weights) {
    WinogradPanels panels(engine.info(), shape);
    const auto size = std::ssize(panels.floats);
    Buffer all = engine.allocate(element_count({panels.count, size}));
    for (std::int64_t panel = 0; panel < panels.count; ++panel)
        engine.write(engine.slice(all, panel * size, size), panels.make(panel, weights));
    return all;
}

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
