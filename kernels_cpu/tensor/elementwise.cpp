#include "kernels_cpu/tensor/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace espalier {
namespace {

/// The output comes first.
constexpr std::size_t most_operands = 4;
/// Elements at a time, where an operand's are not neighbours and must be gathered.
constexpr std::int64_t stretch = 1024;
/// A shorter run is not worth a call.
constexpr std::int64_t least_run = 8;

struct Loop {
    std::int64_t count = 1;
    std::array<std::int64_t, most_operands> steps{};
};

/// The innermost first: in the output's order, with those joined that every operand allows.
std::vector<Loop> loops_over(const std::vector<View>& views) {
    std::vector<Loop> axes;
    for (std::size_t axis = 0; axis < views[0].shape.size(); ++axis) {
        if (views[0].shape[axis] == 1) continue;
        Loop& loop = axes.emplace_back(Loop{views[0].shape[axis]});
        for (std::size_t i = 0; i < views.size(); ++i) loop.steps[i] = views[i].steps[axis];
    }
    std::ranges::stable_sort(axes, {}, [](const Loop& loop) { return std::abs(loop.steps[0]); });
    std::vector<Loop> loops;
    for (const Loop& axis : axes) {
        const auto follows = [&](std::int64_t inner, std::int64_t outer) {
            return inner * loops.back().count == outer;
        };
        if (!loops.empty() && std::ranges::equal(loops.back().steps, axis.steps, follows)) {
            loops.back().count *= axis.count;
        } else {
            loops.push_back(axis);
        }
    }
    if (loops.empty()) return {Loop{}};
    const auto longer =
        std::ranges::find_if(loops, [](const Loop& loop) { return loop.count >= least_run; });
    if (longer != loops.end()) std::rotate(loops.begin(), longer, longer + 1);
    return loops;
}

void copy_spaced(const float* from, std::int64_t from_step, float* to, std::int64_t to_step,
                 std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
}

struct Walk {
    const Cpu* cpu;
    Function function;
    std::vector<Loop> loops;
    std::array<float*, most_operands> starts{};
    std::size_t operands = 0;

    void run(std::array<float*, most_operands> at, std::int64_t count, float* scratch) const {
        const auto& steps = loops[0].steps;
        if (function.kind == shared::COPY && (steps[0] != 1 || steps[1] != 1))
            return copy_spaced(at[1], steps[1], at[0], steps[0], count);
        for (std::size_t i = 1; i < operands; ++i) {
            if (steps[i] == 1) continue;
            float* gathered = scratch + i * stretch;
            if (steps[i] == 0) {
                cpu->kernels().map(Function::constant(*at[i]), nullptr, nullptr, nullptr, gathered,
                                   count);
            } else {
                copy_spaced(at[i], steps[i], gathered, 1, count);
            }
            at[i] = gathered;
        }
        cpu->kernels().map(function, at[1], at[2], at[3], steps[0] == 1 ? at[0] : scratch, count);
        if (steps[0] != 1) copy_spaced(scratch, 1, at[0], steps[0], count);
    }

    void operator()(std::int64_t first, std::int64_t end, float* scratch) const {
        std::array<float*, most_operands> origins = starts;
        for (float*& origin : origins) origin = cpu->now(origin);
        while (first < end) {
            std::array<float*, most_operands> at = origins;
            std::int64_t rest = first;
            for (const Loop& loop : loops) {
                const std::int64_t index = rest % loop.count;
                rest /= loop.count;
                for (std::size_t i = 0; i < operands; ++i) at[i] += index * loop.steps[i];
            }
            const std::int64_t count =
                std::min({stretch, end - first, loops[0].count - first % loops[0].count});
            run(at, count, scratch);
            first += count;
        }
    }
};

}  // namespace

Launch map_elements(Cpu& cpu, Function function, const std::vector<Operand>& inputs,
                    const Operand& y) {
    std::vector views{y.view};
    std::vector held{y.buffer};
    for (const Operand& input : inputs) {
        views.push_back(broadcast(input.view, y.shape()));
        held.push_back(input.buffer);
    }
    Walk walk{&cpu, function, loops_over(views)};
    for (const View& view : views) {
        walk.starts.at(walk.operands) = data_of(held[walk.operands]) + view.offset;
        ++walk.operands;
    }
    return cpu.bind_pieces(function.kind == shared::COPY ? "copy" : "elementwise",
                           element_count(y.shape()), 1, most_operands * stretch, std::move(held),
                           std::move(walk));
}

Launch scale_shift_rows(Cpu& cpu, Rows rows, const Buffer& x, const Buffer& scale,
                        const Buffer& shift, bool relu, const Buffer& y) {
    return cpu.bind_pieces(
        "scale_shift", rows.count * rows.length, 1, 0, {x, scale, shift, y},
        [=, &cpu, kernel = cpu.kernels().scale_shift, from = data_of(x), scales = data_of(scale),
         shifts = data_of(shift), to = data_of(y)](std::int64_t first, std::int64_t end, float*) {
            for (std::int64_t row = first / rows.length; first < end; ++row) {
                const std::int64_t count = std::min(end, (row + 1) * rows.length) - first;
                kernel(cpu.now(from) + first, scales != nullptr ? scales[row] : 1,
                       shifts != nullptr ? shifts[row] : 0, relu ? 0 : -INFINITY,
                       cpu.now(to) + first, count);
                first += count;
            }
        });
}

}  // namespace espalier
