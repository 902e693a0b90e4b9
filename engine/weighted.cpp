#include "engine/weighted.h"

#include <algorithm>

#include "base/half.h"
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

PackedWeights pack_halves(Engine& engine, const ConvShape& shape, std::vector<float> weights,
                          const ConvSchedule& schedule) {
    std::vector<float> scales;
    for (std::int64_t first = 0; first < shape.weights(); first += shape.filter_size()) {
        const std::span filter = std::span(weights).subspan(first, shape.filter_size());
        float largest = 0;
        for (const float weight : filter) largest = std::max(largest, std::abs(weight));
        const float scale =
            std::isnormal(largest) ? std::ldexp(2.0F * most_half_products, std::ilogb(largest)) : 1;
        for (float& weight : filter) weight /= scale;
        scales.push_back(scale);
    }
    const WeightForm form = weight_form(engine.info(), shape, schedule, [] { return 1.0; });
    WeightLists<float> lists = list_entries(shape, weights, form);
    if (form.sparse) lists = split_by_taps(lists, form.rows, shape.planes.taps());
    std::vector<std::uint16_t> halves(lists.values.size());
    std::ranges::transform(lists.values, halves.begin(), float_to_half);
    return {form, engine.upload(lists.starts), engine.upload(lists.positions),
            engine.upload(halves), engine.upload(scales)};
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
