#include "formats/onnx/read/selection.h"

#include <cctype>
#include <utility>

#include "base/error.h"
#include "formats/onnx/conventions.h"

namespace espalier::onnx_format {

using onnx::NodeProto;

namespace {

/// What comes before `ending` in the name of a constant; empty if it has none. Quantizers add words
/// of their own after it, and a mere number marks a copy.
std::string owner_of(const std::string& constant, std::string_view ending) {
    const std::size_t at = constant.rfind(ending);
    if (at == std::string::npos) return "";
    const std::string_view rest = std::string_view(constant).substr(at + ending.size());
    const bool has_words =
        rest.size() > 1 && rest[0] == '_' && std::isalpha(static_cast<unsigned char>(rest[1])) != 0;
    return rest.empty() || has_words ? constant.substr(0, at) : "";
}

}  // namespace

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

void name_after_weights(Graph& graph) {
    std::set<std::string> taken{""};
    for (const Node& node : graph.nodes) taken.insert(node.name);
    for (const auto& [input, ending] : {std::pair{1U, ".weight"}, {2U, ".bias"}}) {
        for (Node& node : graph.nodes) {
            if (!node.alias.empty() || input >= node.inputs.size() ||
                role_of(graph, node, input) != Role::parameter)
                continue;
            const std::string name = owner_of(node.inputs[input], ending);
            if (taken.insert(name).second) node.alias = std::exchange(node.name, name);
        }
    }
}

std::vector<std::string> with_names_from_weights(const onnx::GraphProto& file, const Wiring& wiring,
                                                 const std::vector<std::string>& layers,
                                                 std::vector<std::string> cut) {
    for (std::string& name : cut) {
        if (name.empty() || wiring.makers.contains(name) || std::ranges::count(layers, name) > 0)
            continue;
        const auto is_called_so = [&](const NodeProto& node, std::string_view ending) {
            if (node.output_size() == 0 || is_among(node, {"DequantizeLinear", "QuantizeLinear",
                                                           "Identity", "Cast", "Transpose"}))
                return false;
            return node.doc_string() == std::string(alias_prefix) + name ||
                   std::ranges::any_of(node.input(), [&](const std::string& input) {
                       return owner_of(input, ending) == name;
                   });
        };
        // A MatMul's bias is added by the next node.
        for (const char* ending : {".bias", ".weight"}) {
            const auto found = std::ranges::find_if(
                file.node(), [&](const NodeProto& node) { return is_called_so(node, ending); });
            if (found == file.node().end()) continue;
            name = found->output(0);
            break;
        }
    }
    return cut;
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
