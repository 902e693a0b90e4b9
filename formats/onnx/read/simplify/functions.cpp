#include "formats/onnx/read/simplify/functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace espalier::onnx_format {
namespace {

/// Walks back from one product, and keeps the steps that it passes.
class Spelling {
public:
    Spelling(const Graph& graph, const std::function<bool(const Node&)>& may_go)
        : graph_(graph), may_go_(may_go) {}

    /// The x of a function that `product` completes, and that function.
    std::optional<std::pair<std::string, Unary::Function>> recognize(const Node& product) {
        for (const std::size_t side : {0, 1}) {
            steps.clear();
            const std::string& one = product.inputs[side];
            const std::string& other = product.inputs[1 - side];
            if (through(through(one, Unary{Unary::tanh}), Unary{Unary::softplus}) == other)
                return {{other, Unary::mish}};
            steps.clear();
            const Node* inner = step(one, Binary{Binary::mul});
            if (inner == nullptr) continue;
            std::array factors{inner->inputs[0], inner->inputs[1], other};
            std::ranges::sort(factors);
            do {
                steps.resize(1);
                if (is_near(factors[0], 0.5) && gated_by(factors[1]) == factors[2])
                    return {{factors[2], Unary::gelu}};
            } while (std::ranges::next_permutation(factors).found);
        }
        return std::nullopt;
    }

    /// The tensors that they make.
    std::vector<std::string> steps;

private:
    /// Near enough for a file of halves.
    bool is_near(const std::string& name, double value) const {
        const auto found = graph_.constants.find(name);
        return found != graph_.constants.end() && found->second.shape.size() <= 1 &&
               found->second.values.size() == 1 &&
               std::abs(found->second.values[0] / value - 1) < 2e-4;
    }

    /// The node that makes `tensor`, if it is `op` and only feeds the next step.
    const Node* step(const std::string& tensor, const Operator& op) {
        const Node* maker = maker_of(graph_, tensor);
        if (maker == nullptr || maker->op != op || !may_go_(*maker) ||
            sole_reader(graph_, tensor) == nullptr)
            return nullptr;
        steps.push_back(tensor);
        return maker;
    }

    /// What `tensor` is a function of; empty if it is not that function.
    std::string through(const std::string& tensor, const Unary& op) {
        const Node* maker = step(tensor, op);
        return maker != nullptr ? maker->inputs[0] : "";
    }

    std::string through(const std::string& tensor, Binary::Function function, double constant) {
        const Node* maker = step(tensor, Binary{function});
        if (maker == nullptr) return "";
        if (is_near(maker->inputs[1], constant)) return maker->inputs[0];
        return function != Binary::div && is_near(maker->inputs[0], constant) ? maker->inputs[1]
                                                                              : "";
    }

    /// The x of 1 + erf(x / sqrt(2)).
    std::string gated_by(const std::string& gate) {
        const std::string scaled = through(through(gate, Binary::add, 1), Unary{Unary::erf});
        std::string x = through(scaled, Binary::div, std::numbers::sqrt2);
        return x.empty() ? through(scaled, Binary::mul, 1 / std::numbers::sqrt2) : x;
    }

    const Graph& graph_;
    const std::function<bool(const Node&)>& may_go_;
};

}  // namespace

void fuse_functions(Graph& graph, const std::function<bool(const Node&)>& may_go) {
    const auto is_telling = [](const Node& node) {
        return node.op == Operator{Unary{Unary::erf}} ||
               node.op == Operator{Unary{Unary::softplus}};
    };
    if (std::ranges::none_of(graph.nodes, is_telling)) return;
    std::set<std::string> spent;
    std::set<std::string> unread;
    for (Node& node : graph.nodes) {
        if (node.op != Operator{Binary{Binary::mul}}) continue;
        Spelling spelling(graph, may_go);
        const auto found = spelling.recognize(node);
        if (!found) continue;
        spent.insert(spelling.steps.begin(), spelling.steps.end());
        unread.insert(node.inputs.begin(), node.inputs.end());
        node.op = Unary{found->second};
        node.inputs = {found->first};
    }
    std::erase_if(graph.nodes, [&](const Node& node) {
        if (!spent.contains(node.outputs[0])) return false;
        unread.insert(node.inputs.begin(), node.inputs.end());
        return true;
    });
    // While a file is read, no two layers have the same constant.
    for (const std::string& name : unread) graph.constants.erase(name);
}

}  // namespace espalier::onnx_format
