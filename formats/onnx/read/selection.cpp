#include "formats/onnx/read/selection.h"

#include "base/error.h"

namespace espalier::onnx_format {

using onnx::NodeProto;

std::vector<std::string> name_layers(const onnx::GraphProto& file, const Collapses& collapses,
                                     UniqueNames& names) {
    for (const NodeProto& node : file.node()) names.reserve(node.name());
    std::map<std::string, int> ordinals;
    std::vector<std::string> layers;
    for (const NodeProto& node : file.node()) {
        const auto collapsed = collapses.found.find(&node);
        const bool tagged = collapsed != collapses.found.end();
        const std::optional<Operator> op =
            tagged ? operator_of(collapsed->second.tag) : std::nullopt;
        if (collapses.absorbed.contains(&node) || (tagged && !op)) {
            layers.emplace_back();
            continue;
        }
        const std::string type = lower_case(op ? type_name(*op) : node.op_type());
        const int ordinal = ++ordinals[type];
        layers.push_back(node.name().empty() ? names.invent(fmt::format("{}{}", type, ordinal))
                                             : names.claim(node.name()));
    }
    return layers;
}

std::vector<std::string> tensors_to_cut_at(const onnx::GraphProto& file, const Wiring& wiring,
                                           const std::vector<std::string>& layers,
                                           const std::vector<std::string>& cut) {
    const auto tensor_for = [&](const std::string& name) {
        if (wiring.makers.contains(name)) return name;
        // A node that becomes several layers names them NODE.ROLE.
        for (const std::string& layer : {name, name.substr(0, name.rfind('.'))}) {
            const auto index = static_cast<int>(std::ranges::find(layers, layer) - layers.begin());
            if (!layer.empty() && index < file.node_size() && file.node(index).output_size() > 0)
                return file.node(index).output(0);
        }
        std::vector<std::string> known = layers;
        std::erase(known, "");
        for (const auto& made : wiring.makers) known.push_back(made.first);
        throw InputError("no layer makes a tensor called '{}'\n  the nearest name is '{}'", name,
                         nearest_word(name, known));
    };
    std::vector<std::string> tensors;
    std::ranges::transform(cut, std::back_inserter(tensors), tensor_for);
    return tensors;
}

std::set<std::string> needed_tensors(const Wiring& wiring, std::vector<std::string> wanted) {
    std::set<std::string> needed;
    std::set<const NodeProto*> seen;
    while (!wanted.empty()) {
        const std::string name = std::move(wanted.back());
        wanted.pop_back();
        if (!name.empty()) needed.insert(name);
        const auto maker = wiring.makers.find(name);
        if (maker == wiring.makers.end() || !seen.insert(maker->second).second) continue;
        wanted.insert(wanted.end(), maker->second->input().begin(), maker->second->input().end());
    }
    return needed;
}

}  // namespace espalier::onnx_format
