#include "runtime/steps.h"

#include <algorithm>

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
    Planner(const Graph& graph, const Shapes& shapes)
        : graph_(graph), shapes_(shapes), readings_(count_readings(graph)) {
        for (const Input& input : graph.inputs) ready_.insert(input.name);
    }

    std::vector<Step> plan() {
        std::vector<Step> steps;
        for (const Node& node : graph_.nodes) {
            if (absorbed_.contains(&node)) continue;
            Step step{&node, node.outputs[0]};
            const bool general = node.is<Conv>() || node.is<Linear>();
            if (general) absorb_residual(step);
            if (has_weights(node) || node.is<BatchNorm>()) absorb_relu(step);
            if (general && !step.relu) absorb_activation(step);
            ready_.insert(step.output);
            steps.push_back(std::move(step));
        }
        return steps;
    }

private:
    void absorb(Step& step, const Node& node) {
        absorbed_.insert(&node);
        step.output = node.outputs[0];
    }

    void absorb_residual(Step& step) {
        const Node* add = sole_reader(graph_, step.output);
        if (!is_binary(add, Binary::add)) return;
        const std::string& other = other_input(*add, step.output);
        if (!ready_.contains(other) || shapes_.at(other) != shapes_.at(step.output)) return;
        step.residual = other;
        absorb(step, *add);
    }

    void absorb_relu(Step& step) {
        const Node* next = sole_reader(graph_, step.output);
        step.relu = next != nullptr && next->is<Relu>();
        if (step.relu) absorb(step, *next);
    }

    void absorb_activation(Step& step) {
        const Node* next = sole_reader(graph_, step.output);
        if (next == nullptr) return absorb_silu(step);
        if (const auto* unary = std::get_if<Unary>(&next->op)) {
            step.activation = *unary;
        } else if (is_binary(next, Binary::prelu) &&
                   is_one_a_channel(next->inputs[1], step.output)) {
            step.activation = Binary::prelu;
            step.slopes = next->inputs[1];
        } else {
            return;
        }
        absorb(step, *next);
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
        const Node* product = sole_reader(graph_, sigmoid->outputs[0]);
        if (!is_binary(product, Binary::mul) ||
            other_input(*product, sigmoid->outputs[0]) != step.output)
            return;
        step.activation = Function::silu();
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

    const Graph& graph_;
    const Shapes& shapes_;
    std::map<std::string, int> readings_;
    std::set<std::string> ready_;
    std::set<const Node*> absorbed_;
};

}  // namespace

std::vector<Step> plan_steps(const Graph& graph, const Shapes& shapes) {
    return Planner(graph, shapes).plan();
}

}  // namespace espalier
