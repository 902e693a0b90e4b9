#include "runtime/integers/byte_steps.h"

#include <algorithm>
#include <list>

#include "engine/conv/conv_shape.h"
#include "runtime/integers/byte_ways.h"

namespace espalier {
namespace {

/// A step, and the node after whose turn it runs.
struct Placed : ByteStep {
    const Node* turn;
};

/// Goes back from the outputs, and makes each tensor only in the forms that something reads.
class Demands {
public:
    Demands(const Graph& graph, const IntegerLayers& integers, std::map<std::string, ByteStep> ways)
        : integers_(integers), ways_(std::move(ways)) {
        in_floats_.insert(graph.outputs.begin(), graph.outputs.end());
        for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) meet(*node);
        for (Placed& step : steps) {
            for (std::string& input : step.inputs) {
                while (same_bytes_.contains(input)) input = same_bytes_.at(input);
            }
        }
    }

    std::list<Placed> steps;
    std::set<const Node*> taken;

private:
    /// No tensor of a graph has such a name.
    static std::string bytes_name(const std::string& tensor) { return '\0' + tensor; }

    void meet(const Node& node) {
        const std::string& made = node.outputs[0];
        bool wants_floats = in_floats_.contains(made);
        if (!ways_.contains(made) && in_bytes_.contains(made)) {
            const std::string& source = rounds(node) ? node.inputs[0] : made;
            steps.push_front({{ByteStep::encode,
                               &node,
                               {source},
                               bytes_name(made),
                               made,
                               integers_.grids.at(made)},
                              &node});
            in_floats_.insert(source);
            wants_floats = wants_floats || source == made;
        }
        if (!ways_.contains(made) && wants_floats)
            return in_floats_.insert(node.inputs.begin(), node.inputs.end());
        taken.insert(&node);
        if (!ways_.contains(made) || !(wants_floats || in_bytes_.contains(made))) return;

        ByteStep step = ways_.at(made);
        step.output = step.grid ? bytes_name(made) : made;
        if (wants_floats && step.grid)
            steps.push_front({{ByteStep::decode, &node, {step.output}, made, made}, &node});
        for (std::string& input : step.inputs) input = bytes_name(*in_bytes_.insert(input).first);
        if (step.kind == ByteStep::copy && step.parts.empty()) {
            same_bytes_[step.output] = step.inputs[0];
        } else {
            steps.push_front({std::move(step), &node});
        }
    }

    const IntegerLayers& integers_;
    const std::map<std::string, ByteStep> ways_;
    std::set<std::string> in_floats_, in_bytes_;
    std::map<std::string, std::string> same_bytes_;
};

/// A step that takes in an earlier one keeps its own turn, so all else that it reads is ready.
class Fuser {
public:
    Fuser(const Shapes& shapes, const IsFilter& is_filter, std::list<Placed>& steps)
        : shapes_(shapes), is_filter_(is_filter), steps_(steps) {
        for (const Placed& step : steps) {
            for (const std::string& input : step.inputs) ++readings_[input];
        }
    }

    void fuse() {
        for (Placed& step : steps_) {
            if (step.kind == ByteStep::conv) take_filter(step);
            if (step.kind == ByteStep::add && !take_term(step, 0)) take_term(step, 1);
            if (step.kind == ByteStep::copy) take_table(step);
        }
    }

private:
    using Place = std::list<Placed>::iterator;

    /// The convolution that makes `input` for one reader alone, or the end.
    Place conv_before(const std::string& input) {
        const auto found = std::ranges::find(steps_, input, &Placed::output);
        const bool serves = readings_.at(input) == 1 && found->kind == ByteStep::conv &&
                            !found->node->is<ConvTranspose>();
        return serves ? found : steps_.end();
    }

    /// `step` becomes `earlier`, with its own results.
    void continue_from(Place earlier, Placed& step) {
        earlier->fused.push_back(step.node->name);
        std::ranges::copy(step.fused, std::back_inserter(earlier->fused));
        earlier->output = step.output;
        earlier->tensor = step.tensor;
        earlier->grid = step.grid;
        earlier->turn = step.turn;
        step = std::move(*earlier);
        steps_.erase(earlier);
    }

    void take_filter(Placed& step) {
        const auto earlier = conv_before(step.inputs[0]);
        const Node& node = *step.node;
        if (earlier == steps_.end() || !node.is<Conv>() || earlier->tensor != node.inputs[0] ||
            !is_filter_(*earlier->layer))
            return;
        const ConvShape shape =
            conv_shape_of(node, shapes_.at(node.inputs[0]), shapes_.at(node.inputs[1]));
        if (!shape.planes.pointwise() || shape.groups != 1) return;
        step.filter = earlier->layer;
        step.filter_table = earlier->table;
        step.inputs = earlier->inputs;
        step.fused.insert(step.fused.begin(), earlier->fused.begin(), earlier->fused.end());
        step.fused.insert(step.fused.begin(), earlier->node->name);
        steps_.erase(earlier);
    }

    bool take_term(Placed& step, std::size_t term) {
        if (shapes_.at(step.node->inputs[0]) != shapes_.at(step.node->inputs[1])) return false;
        const auto earlier = conv_before(step.inputs[term]);
        if (earlier == steps_.end() || earlier->addition != nullptr || earlier->table ||
            earlier->tensor != step.node->inputs[term] || is_filter_(*earlier->layer))
            return false;
        earlier->addition = step.layer;
        earlier->other_term = 1 - term;
        earlier->inputs.push_back(step.inputs[1 - term]);
        continue_from(earlier, step);
        return true;
    }

    void take_table(Placed& step) {
        const auto earlier = conv_before(step.inputs[0]);
        if (step.inputs.size() > 1 || !step.parts[0].table || earlier == steps_.end() ||
            earlier->table)
            return;
        earlier->table = step.parts[0].table;
        continue_from(earlier, step);
    }

    const Shapes& shapes_;
    const IsFilter& is_filter_;
    std::list<Placed>& steps_;
    std::map<std::string, int> readings_;
};

}  // namespace

ByteSteps plan_byte_steps(const Graph& graph, const Shapes& shapes, const IntegerLayers& integers,
                          const IsFilter& is_filter) {
    ByteSteps plan{.floats_because = integers.floats_because};
    if (integers.layers.empty()) return plan;
    ByteWays ways = find_byte_ways(graph, shapes, integers);
    Demands demands(graph, integers, std::move(ways.steps));
    Fuser(shapes, is_filter, demands.steps).fuse();
    for (const Placed& step : demands.steps)
        plan.after[step.turn].push_back(static_cast<const ByteStep&>(step));
    plan.taken = std::move(demands.taken);
    plan.floats_because.merge(ways.obstacles);
    return plan;
}

}  // namespace espalier
