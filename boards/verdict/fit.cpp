#include "boards/verdict/fit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"

namespace espalier {
namespace {

std::int64_t estimate_memory(const Graph& graph, const std::vector<Shape>& inputs) {
    const Shapes shapes = infer_shapes(graph, inputs);
    const std::int64_t end = std::ssize(graph.nodes);
    std::map<std::string, Life> lives;
    for (std::int64_t time = 0; time < end; ++time) {
        const Node& node = graph.nodes[time];
        for (const std::string& name : node.inputs) lives[name].last = time;
        lives[node.outputs[0]] = {0, time, time};
    }
    std::vector<Life> all;
    for (auto& [name, life] : lives) {
        life.size = element_count(shapes.at(name));
        if (is_output(graph, name) || maker_of(graph, name) == nullptr) life.last = end;
        all.push_back(life);
    }
    return most_live(all);
}

}  // namespace

Fit fit_on(const Profile& profile, const Graph& graph, const std::vector<Shape>& inputs,
           std::uint64_t file_bytes) {
    Fit fit{profile.name, estimate_memory(graph, inputs),
            obstacles_to(profile.reads, graph, inputs)};
    const auto hold = [&](std::string_view what, std::int64_t bytes,
                          std::optional<std::int64_t> limit) {
        if (limit && bytes > *limit)
            fit.obstacles.push_back(fmt::format("{} {}, and the limit is {}", what,
                                                format_bytes(bytes), format_bytes(*limit)));
    };
    hold("its memory is about", fit.memory_bytes, profile.limits.memory_bytes);
    hold("its memory on the device is about", fit.memory_bytes, profile.opencl.memory_bytes);
    hold("its file is", static_cast<std::int64_t>(file_bytes), profile.limits.file_bytes);
    return fit;
}

Payoff payoff_of(const Profile& profile, const Pattern& pattern) {
    if (std::ranges::count(profile.patterns.pay, pattern) > 0) return Payoff::pays;
    if (std::ranges::count(profile.patterns.do_not_pay, pattern) > 0) return Payoff::does_not_pay;
    // To a runtime with no kernel for its shape, a block is just some zeros.
    return pattern.kind == Pattern::blocks ? payoff_of(profile, Pattern::unstructured)
                                           : Payoff::unknown;
}

Payoff payoff_in_int8(const Profile& profile, const Pattern& pattern) {
    const Patterns& known = profile.patterns;
    const auto is_part = [&](const Pattern& listed) {
        return pattern.outputs % listed.outputs == 0 && pattern.inputs % listed.inputs == 0;
    };
    if (std::ranges::count(known.do_not_pay, pattern) > 0) return Payoff::does_not_pay;
    return std::ranges::count(known.pay, pattern) > 0 ||
                   std::ranges::any_of(known.pay_in_int8, is_part)
               ? Payoff::pays
               : Payoff::unknown;
}

}  // namespace espalier
