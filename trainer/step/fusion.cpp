#include "trainer/step/fusion.h"

namespace espalier {

std::vector<FusedNode> fuse_for_training(const Graph& graph, const Shapes& shapes) {
    std::vector<FusedNode> fused;
    std::set<const Node*> absorbed;
    std::set<std::string> ready;
    for (const Input& input : graph.inputs) ready.insert(input.name);
    for (const Node& node : graph.nodes) {
        if (absorbed.contains(&node)) continue;
        FusedNode& head = fused.emplace_back(FusedNode{&node, node.outputs[0]});
        const Node* next =
            has_weights(node) || node.is<BatchNorm>() ? sole_reader(graph, head.output) : nullptr;
        const auto absorb = [&] {
            absorbed.insert(next);
            head.output = next->outputs[0];
            next = sole_reader(graph, head.output);
        };
        if (node.is<BatchNorm>() && next != nullptr && next->op == Operator(Binary{Binary::add})) {
            const std::string& other = next->inputs[next->inputs[0] == head.output ? 1 : 0];
            if (ready.contains(other) && shapes.at(other) == shapes.at(head.output)) {
                head.residual = other;
                absorb();
            }
        }
        head.relu = next != nullptr && next->is<Relu>();
        if (head.relu) absorb();
        ready.insert(head.output);
    }
    return fused;
}

}  // namespace espalier
