// Whether a model suits a board, as far as can be told without one.
#pragma once

#include "boards/verdict/verdict.h"

namespace espalier {

struct Fit {
    std::string board;
    /// Dense weights, and the most activations that are live at once with no layers fused. Pruning
    /// and fusing make it less, and a kernel's workspace more.
    std::int64_t memory_bytes = 0;
    /// Why it does not fit; empty if it does.
    std::vector<std::string> obstacles;
};

Fit fit_on(const Profile& profile, const Graph& graph, const std::vector<Shape>& inputs,
           std::uint64_t file_bytes);

enum class Payoff { pays, unknown, does_not_pay };

Payoff payoff_of(const Profile& profile, const Pattern& pattern);

/// For blocks of whole words, in Espalier's own runtime. One that is made of listed blocks pays
/// too.
Payoff payoff_in_int8(const Profile& profile, const Pattern& pattern);

}  // namespace espalier
