#include "trainer/step/parameters.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "graph/quantization.h"
#include "kernels_cl/tensor/pointwise.h"

namespace espalier {

namespace {

Operand whole(const Buffer& buffer) {
    return flat(buffer, buffer.size());
}

}  // namespace

Parameters::Parameters(Device& device, const Graph& graph, const Selection& selection,
                       const StageSettings& settings)
    : device_(device) {
    const std::int64_t alignment =
        std::max(update_block, device.info().alignment_bytes / float_bytes);
    std::int64_t total = 0;
    std::vector<float> multipliers;
    for (const auto& [name, constant] : graph.constants) {
        const std::int64_t size = element_count(constant.shape);
        const auto rates = selection.trained.find(name);
        if (rates == selection.trained.end()) {
            values_[name] = device.allocate(size);
            continue;
        }
        slots_[name] = {total, size};
        total += round_up(size, alignment);
        while (std::ssize(multipliers) < 2 * total / update_block)
            multipliers.insert(multipliers.end(),
                               {rates->second.lr_mult, rates->second.decay_mult});
    }
    element_count({total});
    const OptimizerSettings& optimizer = settings.optimizer;
    const bool all_alike = std::ranges::count(multipliers, 1.0F) == std::ssize(multipliers);
    buffers_ = {device.allocate(total),
                device.allocate(total),
                device.allocate(total),
                device.allocate(total),
                device.allocate(optimizer.type == OptimizerType::sgd ? 0 : total),
                all_alike ? Buffer{} : device.upload(multipliers),
                device.allocate(optimizer.clip_norm ? 1 : 0)};
    scratch_ = device.allocate(settings.accumulate > 1 || optimizer.clip_norm ? total : 0);
    if (!graph.scales.empty())
        rounding_ = {device.allocate(total), device.allocate(total), device.allocate(total)};
    for (auto& [name, slot] : slots_) {
        values_[name] = device.slice(rounding_.rounded ? rounding_.rounded : buffers_.weights,
                                     slot.offset, slot.size);
        slot.gradient = device.slice(buffers_.gradients, slot.offset, slot.size);
    }
}

Buffer Parameters::gradient(const std::string& name) const {
    const auto slot = slots_.find(name);
    return slot == slots_.end() ? Buffer{} : slot->second.gradient;
}

void Parameters::hold_gradients(bool first) {
    device_
        .elementwise(first ? Function::copy() : Binary::add,
                     {whole(buffers_.gradients), whole(scratch_)}, whole(scratch_))
        .enqueue();
}

Launch Parameters::add_held(const std::string& name) const {
    const Slot& slot = slots_.at(name);
    const Operand held = whole(device_.slice(scratch_, slot.offset, slot.size));
    return device_.elementwise(Binary::add, {whole(slot.gradient), held}, whole(slot.gradient));
}

void Parameters::update(const Update& step, bool with_held) {
    const Operand gradients = whole(buffers_.gradients);
    if (with_held)
        device_.elementwise(Binary::add, {gradients, whole(scratch_)}, gradients).enqueue();
    if (buffers_.squared_length) {
        const Operand squares = whole(scratch_);
        device_.elementwise(Binary::mul, {gradients, whole(buffers_.mask)}, squares).enqueue();
        device_.elementwise(Binary::mul, {squares, squares}, squares).enqueue();
        row_sums(device_, {1, scratch_.size()}, scratch_, 1, buffers_.squared_length).enqueue();
    }
    update_weights(device_, buffers_, step).enqueue();
    round();
}

void Parameters::round() {
    if (rounding_.rounded) round_weights(device_, buffers_.weights, rounding_).enqueue();
}

/// A weight that is safe for processors without VNNI stays so.
void Parameters::write_levels(const Graph& graph) {
    NamedValues scales, highest;
    for (const Node& node : graph.nodes) {
        for (std::size_t i = 1; i < node.inputs.size(); ++i) {
            const std::optional<Tensor> levels = levels_of(graph, node, i);
            if (!levels) continue;
            const std::string& name = node.inputs[i];
            const std::size_t size = levels->values.size();
            const auto [least, most] = std::ranges::minmax(levels->values);
            const bool safe = std::max(-least, most) <= largest_safe_weight_level;
            highest[name].assign(size, i > 1  ? largest_bias_level
                                       : safe ? largest_safe_weight_level
                                              : ByteGrid::centre - 1);
            const std::vector<float>& each = graph.scales.at(name);
            scales[name].clear();
            for (const float scale : each)
                scales[name].insert(scales[name].end(), size / each.size(), scale);
        }
    }
    write_flat(rounding_.scales, scales, 0);
    write_flat(rounding_.highest_levels, highest, 0);
}

PassLaunch Parameters::idle_update() const {
    constexpr std::int64_t passes_over_each = 6;
    return {"", Pass::update, update_weights(device_, buffers_, {.epsilon = 1}), 0,
            passes_over_each * buffers_.weights.size()};
}

void Parameters::write(const Graph& graph, const Masks& masks) {
    NamedValues trained;
    for (const auto& [name, buffer] : values_) {
        if (slots_.contains(name)) {
            trained[name] = graph.constants.at(name).values;
        } else {
            device_.write(buffer, graph.constants.at(name).values);
        }
    }
    write_flat(buffers_.weights, trained, 0);
    // No kernel writes the gaps between the gradients, and the update reads them.
    write_flat(buffers_.gradients, {}, 0);
    NamedValues live;
    for (const auto& [name, mask] : masks) live[name].assign(mask.begin(), mask.end());
    write_flat(buffers_.mask, live, 1);
    write_levels(graph);
    round();
}

void Parameters::read(Graph& graph) const {
    for (const auto& [name, buffer] : values_)
        graph.constants.at(name).values = device_.read(buffer);
}

void Parameters::write_moments(const Moments& moments) {
    write_flat(buffers_.first_moments, moments.first, 0);
    write_flat(buffers_.second_moments, moments.second, 0);
    if (moments.unrounded.empty()) return;
    write_flat(buffers_.weights, moments.unrounded, 0);
    round();
}

Moments Parameters::read_moments() const {
    return {read_flat(buffers_.first_moments), read_flat(buffers_.second_moments),
            rounding_.rounded ? read_flat(buffers_.weights) : NamedValues{}};
}

void Parameters::write_flat(const Buffer& buffer, const NamedValues& values, float otherwise) {
    if (!buffer) return;
    std::vector<float> flat(buffer.size(), otherwise);
    for (const auto& [name, slot] : slots_) {
        if (values.contains(name)) std::ranges::copy(values.at(name), flat.begin() + slot.offset);
    }
    device_.write(buffer, flat);
}

NamedValues Parameters::read_flat(const Buffer& buffer) const {
    if (!buffer) return {};
    const std::vector<float> flat = device_.read(buffer);
    NamedValues values;
    for (const auto& [name, slot] : slots_)
        values[name].assign(flat.begin() + slot.offset, flat.begin() + slot.offset + slot.size);
    return values;
}

}  // namespace espalier
