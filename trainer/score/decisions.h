// Which of a model's outputs decide on classes, and what they decide.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "trainer/settings.h"

namespace espalier {

/// How an output of `without_indices` becomes a class for each sample, pixel or anchor.
struct DecisionRule {
    /// The class is the place of the largest value along this axis. With no axis there is one value
    /// for each decision, and the class is whether it is above `threshold`.
    std::optional<std::size_t> axis;
    float threshold = 0;
    /// Only its shape and its last layer suggest that the output holds class scores.
    bool guessed = false;
};

/// One for each output; unset where its decisions are unknown. With no `task`:
///
/// - A Softmax or an ArgMax decides along its own axis.
/// - A sigmoid of one channel is guessed to decide between two classes.
/// - The bare sums of a layer are guessed to be logits if all outputs are vectors, or if they are
///   the one output and a map of the input with other channels than it has. A picture made from a
///   picture is not, nor are a detector's coarse or joined heads.
std::vector<std::optional<DecisionRule>> decision_rules(const Graph& graph,
                                                        const std::vector<Shape>& inputs,
                                                        std::optional<Task> task);

/// Stands for the class where a score is NaN.
inline constexpr std::int32_t no_class = -1;

/// The classes, in the order of the other axes. The first of equal scores wins.
std::vector<std::int32_t> decide(const Tensor& scores, const DecisionRule& rule);

/// Whether a class that has `decisions` of a `total` counts. A few stray pixels in all of the data
/// make no class: they would weigh as much as a real one.
inline bool is_a_class(double decisions, double total) {
    constexpr double enough = 16;
    constexpr double least_share = 1e-4;
    return decisions >= std::min(enough, least_share * total);
}

/// Whether a softmax or a sigmoid comes between the last weights and `output`.
bool ends_in_chances(const Graph& graph, const std::string& output);

/// Of one decision. One score stands for two classes.
std::vector<double> chances_of(const std::vector<float>& scores, bool are_chances);

}  // namespace espalier
