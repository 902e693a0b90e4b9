#include "kernels_cl/tensor/elementwise.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "kernels_cl/tensor/elementwise.cl.h"
#include "kernels_cl/tensor/pointwise.h"
#include "kernels_cl/tensor/shared.h"

namespace espalier {
namespace {

constexpr std::size_t views = shared::WALK_VIEWS;
static_assert(shared::WALK_AXES == max_rank);

struct Axis {
    std::int64_t size;
    std::array<std::int64_t, views> steps;

    bool continues(const Axis& inner) const {
        return std::ranges::equal(steps, inner.steps, [&](std::int64_t step, std::int64_t small) {
            return step == small * inner.size;
        });
    }
};

/// As few and as long as they can be, in the order in which the first operand lies in memory.
std::vector<Axis> merged_axes(const std::vector<Operand>& operands) {
    std::vector<Axis> axes;
    for (std::size_t i = 0; i < operands[0].shape().size(); ++i) {
        Axis axis{operands[0].shape()[i], {}};
        for (std::size_t v = 0; v < views; ++v) axis.steps.at(v) = operands[v].view.steps[i];
        if (axis.size > 1) axes.push_back(axis);
    }
    std::ranges::sort(axes, {}, [](const Axis& axis) { return std::abs(axis.steps[0]); });
    std::vector<Axis> merged;
    for (const Axis& axis : axes) {
        if (!merged.empty() && axis.continues(merged.back())) {
            merged.back().size *= axis.size;
        } else {
            merged.push_back(axis);
        }
    }
    if (merged.empty()) merged.push_back({1, {}});
    return merged;
}

shared::Walk walk_of(const Device& device, const std::vector<Operand>& operands) {
    std::vector<Axis> axes = merged_axes(operands);
    // Along a short axis most lanes would idle, and each row would cost its divisions.
    if (axes[0].size * 2 <= device.lanes())
        std::iter_swap(axes.begin(), std::ranges::max_element(axes, {}, &Axis::size));

    shared::Walk walk{.axes = static_cast<cl_int>(axes.size())};
    for (std::size_t v = 0; v < views; ++v) {
        walk.offsets[v] = static_cast<cl_int>(operands[v].view.offset);
        for (std::size_t i = 0; i < axes.size(); ++i)
            walk.steps[i][v] = static_cast<cl_int>(axes[i].steps.at(v));
    }
    for (std::size_t i = 0; i < axes.size(); ++i) walk.sizes[i] = static_cast<cl_int>(axes[i].size);
    const std::int64_t rows = element_count(operands[0].shape()) / axes[0].size;
    walk.segments = static_cast<cl_int>(rows * divide_up(axes[0].size, device.lanes()));
    walk.piece = static_cast<cl_int>(piece_size(device, walk.segments, 1));
    return walk;
}

}  // namespace

Launch bind_walk(Device& device, const Program& program, const char* kernel,
                 std::vector<Operand> operands, const std::vector<Argument>& extras) {
    operands.resize(views);
    std::vector<Argument> arguments;
    for (Operand& operand : operands) {
        operand.view = broadcast(operand.view, operands[0].shape());
        arguments.emplace_back(operand.buffer);
    }
    const shared::Walk walk = walk_of(device, operands);
    arguments.emplace_back(walk);
    arguments.insert(arguments.end(), extras.begin(), extras.end());
    return device.bind(program, kernel, {}, {divide_up(walk.segments, walk.piece)},
                       std::move(arguments));
}

Launch elementwise(Device& device, Function function, const std::vector<Operand>& inputs,
                   const Operand& y) {
    std::vector operands{y};
    operands.insert(operands.end(), inputs.begin(), inputs.end());
    Launch launch =
        bind_walk(device, elementwise_cl, "elementwise", std::move(operands), {function});
    if (function.kind == Function::copy().kind) launch.name = "copy";
    return launch;
}

}  // namespace espalier
