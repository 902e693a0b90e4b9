#include "formats/onnx/prepare/tail.h"

#include <algorithm>

#include "formats/onnx/conventions.h"
#include "formats/onnx/limits.h"
#include "formats/onnx/prepare/tail_cut.h"
#include "formats/onnx/prepare/upgrade.h"
#include "formats/onnx/tensors.h"
#include "graph/ports.h"

namespace espalier::onnx_format {
namespace {

using onnx::NodeProto;

/// What the tail takes from the rest, in the order in which it first does.
std::vector<std::string> entering_tensors(const onnx::GraphProto& tail) {
    std::set<std::string> known;
    for (const auto& constant : tail.initializer()) known.insert(constant.name());
    std::vector<std::string> entering;
    const auto read = [&](const std::string& name) {
        if (known.insert(name).second) entering.push_back(name);
    };
    for (const NodeProto& node : tail.node()) {
        std::ranges::for_each(reads_of(node), read);
        known.insert(node.output().begin(), node.output().end());
    }
    for (const auto& output : tail.output()) read(output.name());
    return entering;
}

/// The nodes that are `chosen`, with their constants and functions, and the file's outputs.
onnx::ModelProto copy_of_part(const onnx::ModelProto& model, const std::vector<bool>& chosen,
                              const std::filesystem::path& folder) {
    const onnx::GraphProto& file = model.graph();
    onnx::ModelProto part;
    onnx::GraphProto& graph = *part.mutable_graph();
    for (int i = 0; i < file.node_size(); ++i) {
        if (chosen[i]) *graph.add_node() = file.node(i);
    }
    std::set<std::string> domains;
    for_each_graph(graph, [&](const onnx::GraphProto& each) {
        for (const NodeProto& node : each.node()) domains.insert(node.domain());
    });
    const auto is_used = [&](const auto& function) { return domains.contains(function.domain()); };
    if (std::ranges::any_of(model.functions(), is_used)) {
        *part.mutable_functions() = model.functions();
        for (const auto& opset : model.opset_import()) domains.insert(opset.domain());
    }
    *graph.mutable_output() = file.output();
    const std::vector<std::string> entering = entering_tensors(graph);
    const std::set read(entering.begin(), entering.end());
    for (const onnx::SparseTensorProto& constant : file.sparse_initializer()) {
        if (!read.contains(constant.values().name())) continue;
        NodeProto& node = *graph.add_node() = make_node("Constant", {}, constant.values().name());
        *new_attribute(node, "sparse_value", onnx::AttributeProto::SPARSE_TENSOR)
             .mutable_sparse_tensor() = constant;
        auto& nodes = *graph.mutable_node();
        std::rotate(nodes.pointer_begin(), nodes.pointer_end() - 1, nodes.pointer_end());
    }
    std::int64_t bytes = 0;
    for (const onnx::TensorProto& constant : file.initializer()) {
        if (!read.contains(constant.name())) continue;
        onnx::TensorProto& copy = *graph.add_initializer() = constant;
        at_place(fmt::format("tensor '{}'", constant.name()), [&] { load_external(copy, folder); });
        tail_limit.check(bytes += static_cast<std::int64_t>(copy.ByteSizeLong()));
    }
    part.add_opset_import()->set_version(*opset_of(model));
    for (const auto& opset : model.opset_import()) {
        if (domains.contains(opset.domain()) && !opset.domain().empty() &&
            opset.domain() != "ai.onnx")
            *part.add_opset_import() = opset;
    }
    return part;
}

/// Gives its nodes and inner tensors names that no layer's can clash with.
void mark_as_tail(onnx::GraphProto& tail) {
    const std::vector<std::string> entering = entering_tensors(tail);
    std::set outer(entering.begin(), entering.end());
    for (const auto& output : tail.output()) outer.insert(output.name());
    for_each_name(tail, [&](std::string& name) {
        if (!outer.contains(name)) name.insert(0, tail_prefix);
    });
    for (int i = 0; i < tail.node_size(); ++i) {
        NodeProto& node = *tail.mutable_node(i);
        node.set_name(fmt::format("{}{}.{}", tail_prefix, i, node.op_type()));
        node.clear_doc_string();
    }
}

/// Old files list their weights among their inputs.
bool is_constant(const onnx::GraphProto& file, const onnx::ValueInfoProto& input) {
    return std::ranges::count(file.initializer(), input.name(), &onnx::TensorProto::name) > 0;
}

/// Makes the file end where `tail` begins, and moves to that the inputs that only it reads.
void end_before(onnx::GraphProto& tail, onnx::GraphProto& file) {
    std::vector<std::string> entering = entering_tensors(tail);
    const auto is_input = [&](const std::string& name) {
        return std::ranges::count(file.input(), name, &onnx::ValueInfoProto::name) > 0;
    };
    port_limit.check(std::ssize(entering));
    const std::set tail_reads(entering.begin(), entering.end());
    std::erase_if(entering, is_input);
    file.clear_output();
    for (const std::string& name : entering) file.add_output()->set_name(name);

    std::set needed(entering.begin(), entering.end());
    for (auto node = file.node().rbegin(); node != file.node().rend(); ++node) {
        if (std::ranges::none_of(node->output(),
                                 [&](const std::string& name) { return needed.contains(name); }))
            continue;
        for (const std::string& name : reads_of(*node)) needed.insert(name);
    }
    google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> inputs;
    inputs.Swap(file.mutable_input());
    int position = 0;
    for (onnx::ValueInfoProto& input : inputs) {
        const bool moves = tail_reads.contains(input.name()) && !needed.contains(input.name());
        if (moves) input.set_doc_string(std::to_string(position));
        if (!is_constant(file, input)) ++position;
        *(moves ? tail : file).add_input() = std::move(input);
    }
}

bool is_marked(const NodeProto& node) {
    return node.name().starts_with(tail_prefix);
}

}  // namespace

std::optional<Tail> take_tail(onnx::ModelProto& model, const std::filesystem::path& folder,
                              std::map<std::string, std::string>& metadata) {
    onnx::GraphProto& file = *model.mutable_graph();
    const bool own =
        model.producer_name() == producer_name && std::ranges::any_of(file.node(), is_marked);
    std::vector<bool> chosen(file.node_size());
    std::transform(file.node().begin(), file.node().end(), chosen.begin(), is_marked);
    if (!own && std::ranges::any_of(file.node(), selects)) chosen = find_tail(file);
    if (std::ranges::count(chosen, true) == 0) return std::nullopt;

    onnx::ModelProto part = copy_of_part(model, chosen, folder);
    if (own) {
        keep_nodes(file, std::not_fn(is_marked));
    } else {
        upgrade_opset(part, entering_tensors(part.graph()));
        mark_as_tail(*part.mutable_graph());
        // Whatever the file says, another tool has made this tail.
        model.clear_producer_name();
    }
    end_before(*part.mutable_graph(), file);
    const auto has_fixed_batch = [&](const onnx::ValueInfoProto& input) {
        const auto& axes = input.type().tensor_type().shape().dim();
        return (!axes.empty() && axes[0].dim_value() > 0) || is_constant(file, input);
    };
    if (std::ranges::all_of(file.input(), has_fixed_batch)) metadata[tail_batch_key] = "true";

    Tail tail{.nodes = part.SerializeAsString()};
    tail_limit.check(std::ssize(tail.nodes));
    for (const auto& output : part.graph().output()) tail.outputs.push_back(output.name());
    for_each_graph(*part.mutable_graph(), [&](const onnx::GraphProto& graph) {
        for (const NodeProto& node : graph.node()) {
            if (selects(node)) tail.selectors.insert(node.op_type());
        }
    });
    return tail;
}

}  // namespace espalier::onnx_format
