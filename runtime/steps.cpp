#include "runtime/steps.h"

#include <algorithm>

#include "base/error.h"
#include "engine/conv/routine.h"
#include "graph/quantization.h"

namespace espalier {
namespace {

bool is_binary(const Node* node, Binary::Function function) {
    return node != nullptr && node->op == Operator{Binary{function}};
}

const std::string& other_input(const Node& node, const std::string& tensor) {
    return node.inputs[node.inputs[0] == tensor ? 1 : 0];
}

class Planner {
public:
    /// With no `device`, it plans for training.
    Planner(const DeviceInfo* device, const Graph& graph, const Shapes& shapes,
            const ByteSteps& bytes)
        : device_(device),
          graph_(graph),
          shapes_(shapes),
          bytes_(bytes),
          readings_(count_readings(graph)) {
        for (const auto& [node, steps] : bytes.after) {
            for (const ByteStep& step : steps) {
                if (step.kind == ByteStep::encode) ++readings_[step.inputs[0]];
            }
        }
        for (const Input& input : graph.inputs) ready_.insert(input.name);
    }

    std::vector<Step> plan() {
        std::vector<Step> steps;
        for (const Node& node : graph_.nodes) {
            if (!absorbed_.contains(&node) && !bytes_.taken.contains(&node)) add_step(node, steps);
            if (!bytes_.after.contains(&node)) continue;
            for (const ByteStep& step : bytes_.after.at(&node)) {
                steps.push_back({.node = step.node,
                                 .inputs = step.inputs,
                                 .output = step.output,
                                 .fused = step.fused,
                                 .bytes = &step});
                ready_.insert(step.output);
            }
        }
        return steps;
    }

private:
    void add_step(const Node& node, std::vector<Step>& steps) {
        Step step{&node, node.inputs, node.outputs[0]};
        if (device_ == nullptr) {
            absorb_for_training(step);
        } else {
            absorb_for_inference(step, steps);
        }
        ready_.insert(step.output);
        steps.push_back(std::move(step));
    }

    /// The node that alone reads `tensor`, if it runs in floats.
    const Node* next_after(const std::string& tensor) {
        const Node* next = sole_reader(graph_, tensor);
        return readings_[tensor] == 1 && !bytes_.taken.contains(next) ? next : nullptr;
    }

    void absorb_for_training(Step& step) {
        const Node& node = *step.node;
        if (node.is<BatchNorm>()) absorb_residual(step);
        if (has_weights(node) || node.is<BatchNorm>()) absorb_relu(step);
    }

    void absorb_for_inference(Step& step, std::vector<Step>& earlier) {
        const Node& node = *step.node;
        const bool banded = takes_neighbours(node);
        if (banded) absorb_depthwise(step, earlier);
        const bool general = node.is<Conv>() || node.is<Linear>();
        if (general) absorb_residual(step);
        if (has_weights(node) || node.is<BatchNorm>()) absorb_relu(step);
        if (general && !step.ending.relu) absorb_activation(step);
        if (banded) absorb_max_pool(step);
    }

    void absorb(Step& step, const Node& node) {
        absorbed_.insert(&node);
        step.output = node.outputs[0];
        step.fused.push_back(node.name);
    }

    ConvShape shape_of(const Node& conv) const {
        return at_place(place_of(conv), [&] {
            return conv_shape(std::get<Conv>(conv.op), shapes_.at(conv.inputs[0]),
                              shapes_.at(conv.inputs[1]));
        });
    }

    bool takes_neighbours(const Node& node) const {
        if (!node.is<Conv>()) return false;
        const ConvShape shape = shape_of(node);
        const Routine routine = routine_for(*device_, shape);
        const bool undilated = shape.planes.y.dilation == 1 && shape.planes.x.dilation == 1;
        return (routine == Routine::bands || (routine == Routine::winograd && undilated)) &&
               !shape.unfolding;
    }

    void absorb_depthwise(Step& step, std::vector<Step>& earlier) {
        const ConvShape shape = shape_of(*step.node);
        const auto source = std::ranges::find(earlier, step.inputs[0], &Step::output);
        if (!shape.planes.pointwise() || shape.groups != 1 || source == earlier.end() ||
            readings_[source->output] != 1 || source->bytes != nullptr ||
            !source->node->is<Conv>() || !runs_depthwise(shape_of(*source->node)) ||
            !source->ending.residual.empty() || !source->ending.slopes.empty())
            return;
        step.depthwise = source->node;
        step.depthwise_ending = source->ending;
        step.inputs = source->inputs;
        step.fused = source->fused;
        step.fused.insert(step.fused.begin(), source->node->name);
        earlier.erase(source);
    }

    /// The pool is taken before the bias and the ReLU, which keep the order of values.
    void absorb_max_pool(Step& step) {
        const Node* next = next_after(step.output);
        if (next == nullptr || !next->is<MaxPool>() || !step.ending.residual.empty() ||
            step.ending.activation)
            return;
        const auto axes = place_window(std::get<MaxPool>(next->op).window, shapes_.at(step.output));
        step.max_pool = axes.size() == 2 && std::ranges::all_of(axes, [](const WindowAxis& axis) {
                            return axis.kernel == 2 && axis.stride == 2 && axis.dilation == 1 &&
                                   axis.pad_begin == 0 && axis.output == axis.input / 2;
                        });
        if (step.max_pool) absorb(step, *next);
    }

    void absorb_residual(Step& step) {
        const Node* add = next_after(step.output);
        if (!is_binary(add, Binary::add)) return;
        const std::string& other = other_input(*add, step.output);
        if (!ready_.contains(other) || shapes_.at(other) != shapes_.at(step.output)) return;
        step.ending.residual = other;
        absorb(step, *add);
    }

    void absorb_relu(Step& step) {
        const Node* next = next_after(step.output);
        step.ending.relu = next != nullptr && next->is<Relu>();
        if (step.ending.relu) absorb(step, *next);
    }

    void absorb_activation(Step& step) {
        const Node* next = next_after(step.output);
        if (next == nullptr) return absorb_silu(step);
        if (const auto* unary = std::get_if<Unary>(&next->op)) {
            step.ending.activation = *unary;
        } else if (is_binary(next, Binary::prelu) &&
                   is_one_a_channel(next->inputs[1], step.output)) {
            step.ending.activation = Binary::prelu;
            step.ending.slopes = next->inputs[1];
        } else {
            return;
        }
        absorb(step, *next);
        if (rounds(*next)) absorb_rounded_relu(step, *next);
    }

    /// An int8 model rounds again after the ReLU, which changes nothing.
    void absorb_rounded_relu(Step& step, const Node& rounding) {
        absorb_relu(step);
        const Node* next = next_after(step.output);
        if (next != nullptr && next->op == rounding.op) absorb(step, *next);
    }

    /// ONNX spells it x * Sigmoid(x).
    void absorb_silu(Step& step) {
        if (readings_[step.output] != 2) return;
        const auto sigmoid = std::ranges::find_if(graph_.nodes, [&](const Node& node) {
            const auto* unary = std::get_if<Unary>(&node.op);
            return unary != nullptr && unary->function == Unary::sigmoid &&
                   node.inputs[0] == step.output;
        });
        if (sigmoid == graph_.nodes.end()) return;
        const Node* product = next_after(sigmoid->outputs[0]);
        if (!is_binary(product, Binary::mul) ||
            other_input(*product, sigmoid->outputs[0]) != step.output)
            return;
        step.ending.activation = Function::silu();
        absorb(step, *sigmoid);
        absorb(step, *product);
    }

    bool is_one_a_channel(const std::string& slopes, const std::string& tensor) const {
        const Shape& whole = shapes_.at(tensor);
        Shape shape = shapes_.at(slopes);
        if (shape.size() > whole.size()) return false;
        shape.insert(shape.begin(), whole.size() - shape.size(), 1);
        return shape[1] == whole[1] && element_count(shape) == whole[1];
    }

    const DeviceInfo* device_;
    const Graph& graph_;
    const Shapes& shapes_;
    const ByteSteps& bytes_;
    std::map<std::string, int> readings_;
    std::set<std::string> ready_;
    std::set<const Node*> absorbed_;
};

}  // namespace

std::vector<Step> inference_steps(const DeviceInfo& device, const Graph& graph,
                                  const Shapes& shapes, const ByteSteps& bytes) {
    return Planner(&device, graph, shapes, bytes).plan();
}

std::vector<Step> training_steps(const Graph& graph, const Shapes& shapes) {
    return Planner(nullptr, graph, shapes, {}).plan();
}

}  // namespace espalier
