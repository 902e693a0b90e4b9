#include "formats/onnx/prepare/prepare.h"

#include <queue>

#include "formats/onnx/conventions.h"
#include "formats/onnx/limits.h"
#include "formats/onnx/nodes.h"
#include "formats/onnx/prepare/bytes.h"
#include "formats/onnx/prepare/ports.h"
#include "formats/onnx/prepare/tail.h"
#include "formats/onnx/tensors.h"

namespace espalier::onnx_format {
namespace {

using onnx::TensorProto;

/// Each node comes after those that feed it, and otherwise as early as it did. A file with a circle
/// stays as it is, for the reader to name the place.
void sort_nodes(onnx::GraphProto& file) {
    std::map<std::string, int> makers;
    for (int i = 0; i < file.node_size(); ++i) {
        for (const std::string& name : file.node(i).output()) makers.emplace(name, i);
    }
    std::vector<std::vector<int>> readers(file.node_size());
    std::vector<int> awaited(file.node_size());
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int i = 0; i < file.node_size(); ++i) {
        for (const std::string& name : reads_of(file.node(i))) {
            const auto maker = makers.find(name);
            if (maker == makers.end()) continue;
            readers[maker->second].push_back(i);
            ++awaited[i];
        }
        if (awaited[i] == 0) ready.push(i);
    }
    std::vector<onnx::NodeProto*> order;
    while (!ready.empty()) {
        const int next = ready.top();
        ready.pop();
        order.push_back(file.mutable_node(next));
        for (const int reader : readers[next]) {
            if (--awaited[reader] == 0) ready.push(reader);
        }
    }
    if (std::ssize(order) == file.node_size())
        std::ranges::copy(order, file.mutable_node()->pointer_begin());
}

void declare_floats(onnx::GraphProto& branch) {
    for (auto* declared :
         {branch.mutable_input(), branch.mutable_output(), branch.mutable_value_info()}) {
        for (onnx::ValueInfoProto& tensor : *declared) {
            if (tensor.type().tensor_type().elem_type() == TensorProto::FLOAT16)
                tensor.mutable_type()->mutable_tensor_type()->set_elem_type(TensorProto::FLOAT);
        }
    }
}

/// Every half becomes a float: in constants, at the ports of branches, and as a Cast's type.
void replace_halves(onnx::GraphProto& file, const std::filesystem::path& folder) {
    std::int64_t count = 0;
    const auto widen = [&](TensorProto& tensor, const std::string& name) {
        if (tensor.data_type() != TensorProto::FLOAT16) return;
        at_place(fmt::format("tensor '{}'", name), [&] {
            weight_limit.check(count += stored_count(stored_shape(tensor.dims())));
            widen_halves(tensor, folder);
        });
    };
    for_each_graph(file, [&](onnx::GraphProto& graph) {
        for (TensorProto& tensor : *graph.mutable_initializer()) widen(tensor, tensor.name());
        for (auto& sparse : *graph.mutable_sparse_initializer())
            widen(*sparse.mutable_values(), sparse.values().name());
        if (&graph != &file) declare_floats(graph);
        for (onnx::NodeProto& node : *graph.mutable_node()) {
            for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
                if (attribute.has_t()) widen(*attribute.mutable_t(), node.name());
                if (attribute.has_sparse_tensor())
                    widen(*attribute.mutable_sparse_tensor()->mutable_values(), node.name());
                if (is_standard(node, "Cast") && attribute.name() == "to" &&
                    attribute.i() == TensorProto::FLOAT16)
                    attribute.set_i(TensorProto::FLOAT);
            }
        }
    });
}

}  // namespace

Surroundings prepare_file(onnx::ModelProto& model, const std::filesystem::path& folder,
                          bool takes_tail) {
    onnx::GraphProto& file = *model.mutable_graph();
    const bool own = model.producer_name() == producer_name;
    Surroundings taken;
    sort_nodes(file);
    if (own) strip_conversions(file, folder, taken.metadata);
    replace_halves(file, folder);
    expand_integer_layers(file, opset_of(model).value_or(0));
    make_ports_floats(file, folder, taken.metadata);
    if (takes_tail) taken.tail = take_tail(model, folder, taken.metadata);
    return taken;
}

}  // namespace espalier::onnx_format
