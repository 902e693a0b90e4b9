#include "graph/layer_names.h"

#include <algorithm>

namespace espalier {

std::vector<std::string> layers_matching(const std::string& pattern,
                                         const std::vector<const Node*>& layers) {
    std::vector<std::string> names;
    std::vector<std::string> replacing;
    std::vector<std::string> in_file;
    for (const Node* layer : layers) {
        names.push_back(layer->name);
        in_file.push_back(layer->alias.empty() ? layer->name : layer->alias);
        if (!layer->alias.empty()) replacing.push_back(layer->name);
    }
    if (!names_matching(pattern, replacing).empty()) return names_matching(pattern, names);
    std::vector<std::string> found = names_matching(pattern, in_file);
    for (std::string& name : found)
        name = names[std::ranges::find(in_file, name) - in_file.begin()];
    return found;
}

void take_layer_names(Graph& graph, const Graph& named) {
    for (Node& node : graph.nodes) {
        const auto same = std::ranges::find(named.nodes, node.name, &Node::alias);
        if (same == named.nodes.end()) continue;
        node.name = same->name;
        node.alias = same->alias;
    }
}

}  // namespace espalier
