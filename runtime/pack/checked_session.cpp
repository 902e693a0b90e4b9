#include "runtime/pack/checked_session.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/quantization.h"
#include "graph/reference/halves.h"
#include "graph/reference/reference.h"
#include "runtime/pack/reference_walk.h"

namespace espalier {
namespace {

std::optional<Graph> kept_if_it_folds(const Graph& graph) {
    const auto folds = [](const Node& node) { return node.is<BatchNorm>(); };
    return std::ranges::any_of(graph.nodes, folds) ? std::optional(graph) : std::nullopt;
}

/// The `relative_error` against the nearest tensor that is allowed.
double error_beyond(const Tensor& actual, Leeway allowed) {
    Tensor& nearest = allowed.low;
    for (std::size_t i = 0; i < nearest.values.size(); ++i) {
        if (actual.values[i] > nearest.values[i])
            nearest.values[i] = std::min(actual.values[i], allowed.high.values[i]);
    }
    return relative_error(actual, nearest);
}

Discrepancy worse(const Discrepancy& a, const Discrepancy& b) {
    return std::pair(!b.passes(), b.error) > std::pair(!a.passes(), a.error) ? b : a;
}

}  // namespace

CheckedSession::CheckedSession(Engine& engine, Pack pack, bool skip_zeros)
    : tests_(std::move(pack.tests)),
      unfolded_(kept_if_it_folds(pack.graph)),
      session_(engine, std::move(pack.graph), {skip_zeros, std::move(pack.tuning)}) {}

Discrepancy CheckedSession::check(const TestCase& test,
                                  const std::vector<std::vector<Tensor>>& runs,
                                  const Notify& notify) {
    if (session_.runs_in_halves())
        return {settled_error(source(), test, runs, notify, half_tolerance), {}, half_tolerance};
    if (std::ranges::none_of(source().nodes, rounds))
        return {settled_error(source(), test, runs, notify)};
    const double limit = session_.is_exact() ? 0 : reference_tolerance;
    if (session_.has_integer_layers()) {
        Discrepancy found{settled_error(source(), test, runs, notify),
                          {},
                          test.digests.empty() ? limit : reference_tolerance};
        if (found.passes()) return found;
    }
    Discrepancy worst = check_each_layer(test, notify);
    const std::vector<Tensor> together =
        session_.run_in_steps(test_inputs(test), [](const auto&...) {});
    for (const std::vector<Tensor>& outputs : runs) {
        for (std::size_t i = 0; i < together.size(); ++i)
            worst = worse(worst, {relative_error(outputs.at(i), together[i]), {}, limit});
    }
    return worst;
}

Discrepancy CheckedSession::check_each_layer(const TestCase& test, const Notify& notify) {
    ReferenceWalk walk(source(), distinct_inputs(test), notify);
    Discrepancy worst;
    const std::vector<Tensor> outputs = session_.run_in_steps(
        test_inputs(test),
        [&](const std::string& layer, const std::string& tensor, bool exact, Tensor& made) {
            auto [low, high] =
                exact ? Leeway{walk.value(tensor), walk.value(tensor)} : walk.leeway(tensor);
            const double error = error_beyond(made, {for_whole_batch(test, std::move(low)),
                                                     for_whole_batch(test, std::move(high))});
            worst = worse(worst, {error, layer, exact ? 0 : reference_tolerance});
            made = for_whole_batch(test, walk.value(tensor));
        });
    // These are this machine's reference's, and the pack has those of the machine that made it.
    return worse(worst, {output_error(test, outputs)});
}

std::string describe_discrepancy(const Shape& input, const Discrepancy& found) {
    if (found.limit == 0 && found.passes())
        return fmt::format("at {} the outputs equal the reference's", format_shape(input));
    return fmt::format("at {} the outputs{} differ from the reference by {:.2g}, and {}",
                       format_shape(input),
                       found.layer ? fmt::format(" of layer '{}'", *found.layer) : "", found.error,
                       found.limit > 0 ? fmt::format("the limit is {:.0e}", found.limit)
                                       : "integers must be equal");
}

}  // namespace espalier
