#include "trainer/parameters.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"

namespace espalier {

Parameters::Parameters(Device& device, const Graph& graph, bool second_moments) : device_(device) {
    constexpr std::int64_t widest_vector = 16;
    const std::int64_t alignment = std::max(widest_vector, device.slice_alignment());
    const auto size_of = [&](const std::string& name) {
        return std::ssize(graph.constants.at(name).values);
    };
    std::int64_t total = 0;
    for (const Node& node : graph.nodes) {
        for (const std::string& name : inputs_with(node, Role::parameter)) {
            slots_[name] = {total, size_of(name)};
            total += round_up(size_of(name), alignment);
        }
        for (const std::string& name : inputs_with(node, Role::statistic))
            values_[name] = device.allocate(size_of(name));
    }
    if (total == 0)
        throw InputError(
            "the model has no weights to train\n  remove the stages, or add a conv or linear "
            "layer");
    element_count({total});
    buffers_ = {device.allocate(total), device.allocate(total), device.allocate(total),
                device.allocate(total), device.allocate(second_moments ? total : 0)};
    for (auto& [name, slot] : slots_) {
        values_[name] = Device::slice(buffers_.weights, slot.offset, slot.size);
        slot.gradient = Device::slice(buffers_.gradients, slot.offset, slot.size);
    }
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
}

void Parameters::read(Graph& graph) const {
    for (const auto& [name, buffer] : values_)
        graph.constants.at(name).values = device_.read(buffer, buffer.size);
}

void Parameters::write_moments(const Moments& moments) {
    write_flat(buffers_.first_moments, moments.first, 0);
    write_flat(buffers_.second_moments, moments.second, 0);
}

Moments Parameters::read_moments() const {
    return {read_flat(buffers_.first_moments), read_flat(buffers_.second_moments)};
}

void Parameters::write_flat(const Buffer& buffer, const NamedValues& values, float otherwise) {
    if (!buffer.memory) return;
    std::vector<float> flat(buffer.size, otherwise);
    for (const auto& [name, slot] : slots_) {
        if (values.contains(name)) std::ranges::copy(values.at(name), flat.begin() + slot.offset);
    }
    device_.write(buffer, flat);
}

NamedValues Parameters::read_flat(const Buffer& buffer) const {
    if (!buffer.memory) return {};
    const std::vector<float> flat = device_.read(buffer, buffer.size);
    NamedValues values;
    for (const auto& [name, slot] : slots_)
        values[name].assign(flat.begin() + slot.offset, flat.begin() + slot.offset + slot.size);
    return values;
}

}  // namespace espalier
