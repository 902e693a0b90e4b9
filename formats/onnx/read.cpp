// The bytes of an ONNX file to a graph. ONNX's checker is of no use here: it refuses files newer
// than itself, and passes data that does not fit its shape.
#include <algorithm>

#include "base/files.h"
#include "formats/onnx.h"
#include "formats/onnx/collapse.h"
#include "formats/onnx/limits.h"
#include "formats/onnx/node_reader.h"
#include "formats/onnx/tensors.h"
#include "graph/rewrite.h"

namespace espalier {
namespace onnx_format {
namespace {

using onnx::NodeProto;

/// The first with opsets and typed attributes.
constexpr std::int64_t oldest_ir_version = 3;

/// What free sizes are taken to be while reading. A batch of 1 would make any Reshape to one row
/// look like a flatten.
constexpr std::int64_t trial_batch = 2;
constexpr std::int64_t trial_size = 224;

onnx::ModelProto parse_model(std::string_view bytes) {
    onnx::ModelProto model;
    const auto is_default = [](const onnx::OperatorSetIdProto& opset) {
        return opset.domain().empty() || opset.domain() == "ai.onnx";
    };
    const bool parsed = bytes.size() <= max_file_bytes &&
                        model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
                        model.has_ir_version() && model.has_graph();
    if (parsed && model.ir_version() < oldest_ir_version) {
        throw InputError("its IR version is {}, and the oldest that can be read is {}",
                         model.ir_version(), oldest_ir_version);
    }
    if (!parsed || std::ranges::none_of(model.opset_import(), is_default)) {
        throw InputError("it is not an ONNX model, or it is cut short\n  copy or export it again");
    }
    node_limit.check(model.graph().node_size());
    return model;
}

Shape declared_shape(const onnx::ValueInfoProto& input) {
    if (!input.type().has_tensor_type()) throw InputError("it is not a tensor");
    expect_float(input.type().tensor_type().elem_type());
    const onnx::TensorShapeProto& declared = input.type().tensor_type().shape();
    if (declared.dim().empty()) throw InputError("it has no shape\n  export the model with one");
    rank_limit.check(declared.dim_size());
    Shape shape;
    Shape least;
    for (const onnx::TensorShapeProto::Dimension& axis : declared.dim()) {
        shape.push_back(axis.dim_value() > 0 ? axis.dim_value() : free_size);
        least.push_back(std::max<std::int64_t>(axis.dim_value(), 1));
    }
    element_count(least);
    return shape;
}

/// Whether `shape` has every size that `declared` fixes.
bool agrees(const Shape& shape, const Shape& declared) {
    return std::ranges::equal(shape, declared, [](std::int64_t size, std::int64_t fixed) {
        return fixed == free_size ? size > 0 || size == free_size : size == fixed;
    });
}

class ModelReader {
public:
    ModelReader(const onnx::ModelProto& model, const std::filesystem::path& folder)
        : file_(model.graph()),
          constants_(file_, folder),
          wiring_(trace_wiring(file_)),
          collapses_(find_expansions(file_, wiring_, constants_)) {
        for (const onnx::StringStringEntryProto& entry : model.metadata_props()) {
            (entry.key().starts_with(input_shape_key) ? recorded_shapes_
                                                      : draft_.graph.metadata)[entry.key()] =
                entry.value();
        }
        for (const NodeProto& node : file_.node()) {
            draft_.node_names.reserve(node.name());
            for (const std::string& name : node.input()) draft_.tensor_names.reserve(name);
            for (const std::string& name : node.output()) draft_.tensor_names.reserve(name);
        }
    }

    Graph read() && {
        for (const onnx::ValueInfoProto& input : file_.input()) {
            // Before IR 4, every initializer is listed as an input too.
            if (constants_.contains(input.name()) && !wiring_.makers.contains(input.name()))
                continue;
            at_place(fmt::format("input '{}'", input.name()), [&] { read_input(input); });
        }
        for (const NodeProto& node : file_.node()) {
            if (collapses_.absorbed.contains(&node) || is_standard(node, "Constant")) continue;
            if (!read_constant_node(node)) read_layer(node);
        }
        if (!unsupported_.empty()) refuse_unsupported();

        Graph& graph = draft_.graph;
        port_limit.check(std::ssize(graph.inputs) + file_.output_size());
        for (const onnx::ValueInfoProto& output : file_.output()) {
            graph.outputs.push_back(output.name());
        }
        if (graph.nodes.empty()) throw InputError("it has no layers");
        if (graph.outputs.empty()) throw InputError("it has no outputs");
        workable_input_shapes(graph);
        return std::move(graph);
    }

private:
    struct Uses {
        std::string first;
        int count = 0;
    };

    void read_input(const onnx::ValueInfoProto& input) {
        port_limit.check(std::ssize(draft_.graph.inputs) + 1);
        Shape shape = declared_shape(input);
        Shape trial = shape;
        if (trial[0] == free_size) trial[0] = trial_batch;
        std::ranges::replace(trial, free_size, trial_size);
        if (wiring_.makers.contains(input.name()) ||
            !draft_.trial_shapes.emplace(input.name(), trial).second) {
            throw InputError("another tensor has its name");
        }
        draft_.tensor_names.reserve(input.name());

        // Another tool may have changed the declared shape since it was recorded.
        const Shape recorded =
            parse_integers(recorded_shapes_[std::string(input_shape_key) + input.name()]);
        if (agrees(recorded, shape)) {
            shape = recorded;
        } else {
            shape[0] = 1;
        }
        draft_.graph.inputs.push_back({input.name(), shape});
    }

    const Collapsed* collapsed_at(const NodeProto& node) const {
        const auto found = collapses_.found.find(&node);
        return found == collapses_.found.end() ? nullptr : &found->second;
    }

    /// Takes the node if all that it does is make a constant from others.
    bool read_constant_node(const NodeProto& node) {
        if (const Collapsed* collapsed = collapsed_at(node)) {
            const auto* packed = std::get_if<PackedWeight>(&collapsed->tag.meaning);
            if (packed == nullptr) return false;
            constants_.add_packed(node.output(0), packed->shape, collapsed->arguments.at(0),
                                  collapsed->arguments.at(1));
            return true;
        }
        if (!is_standard(node, "Identity") || node.input_size() != 1 || node.output_size() != 1 ||
            !constants_.contains(node.input(0))) {
            return false;
        }
        constants_.add_alias(node.output(0), node.input(0));
        return true;
    }

    /// An unnamed node is named for its operator and its place among those: conv1, conv2.
    std::string layer_name(const NodeProto& node, std::string_view type) {
        const int ordinal = ++ordinals_[std::string(type)];
        if (!node.name().empty()) return draft_.node_names.claim(node.name());
        return draft_.node_names.invent(fmt::format("{}{}", lower_case(type), ordinal));
    }

    void read_layer(const NodeProto& node) {
        const Collapsed* collapsed = collapsed_at(node);
        const std::string name =
            layer_name(node, collapsed != nullptr ? MedianPool::type : node.op_type());
        NodeReader reader(node, name, constants_, draft_);
        at_place(fmt::format("layer '{}'", name), [&] {
            if (collapsed != nullptr) {
                expect_new_output(node);
                reader.add(std::get<MedianPool>(collapsed->tag.meaning), collapsed->arguments);
            } else {
                read_operator(node, name, reader);
            }
        });
    }

    void read_operator(const NodeProto& node, const std::string& name, NodeReader& reader) {
        const auto note = [&](const std::string& what) {
            Uses& uses = unsupported_[what];
            if (uses.count++ == 0) uses.first = name;
        };
        const std::string& type = node.op_type();
        const auto known = std::ranges::find_if(operator_readers(), [&](const OperatorReader& op) {
            return is_standard(node, op.type);
        });
        if (known == operator_readers().end()) {
            note(is_standard(node, type) ? type : fmt::format("{}.{}", node.domain(), type));
            return;
        }
        expect_new_output(node);
        if (node.input_size() > known->most_inputs) {
            throw InputError("it has {} inputs, and {} takes {}", node.input_size(), type,
                             known->most_inputs);
        }
        for (const onnx::AttributeProto& attribute : node.attribute()) {
            if (std::ranges::count(known->attributes, attribute.name()) == 0) {
                note(fmt::format("{} with the attribute '{}'", type, attribute.name()));
            }
        }
        for (int i = 1; i < node.output_size(); ++i) {
            if (reader.has_output(i) && wiring_.reads.contains(node.output(i))) {
                note(fmt::format("{} whose output {} is used", type, i));
            }
        }
        try {
            known->read(reader);
        } catch (const Unsupported& reason) {
            note(fmt::format("{} {}", type, reason.what()));
        }
    }

    void expect_new_output(const NodeProto& node) const {
        if (node.output().empty() || node.output(0).empty()) throw InputError("it has no output");
        if (constants_.contains(node.output(0))) {
            throw InputError("its output '{}' has the name of another tensor", node.output(0));
        }
    }

    [[noreturn]] void refuse_unsupported() const {
        std::string lines;
        for (const auto& [what, uses] : unsupported_) {
            lines += fmt::format("\n  {}: '{}'", what, uses.first);
            if (uses.count > 1) lines += fmt::format(" and {} more", uses.count - 1);
        }
        if (!collapses_.first_failure.empty()) lines += "\n  " + collapses_.first_failure;
        throw InputError(
            "it has layers that are not supported{}\n"
            "  export it without them; docs/onnx.md lists the operators that can be read",
            lines);
    }

    const onnx::GraphProto& file_;
    Constants constants_;
    Wiring wiring_;
    Collapses collapses_;
    Draft draft_;
    std::map<std::string, std::string> recorded_shapes_;
    std::map<std::string, int> ordinals_;
    std::map<std::string, Uses> unsupported_;
};

}  // namespace
}  // namespace onnx_format

Graph parse_onnx(std::string_view bytes, const std::filesystem::path& source,
                 const OnnxReadOptions& options) {
    return at_place(source.string(), [&] {
        const onnx::ModelProto model = onnx_format::parse_model(bytes);
        Graph graph = onnx_format::ModelReader(model, source.parent_path()).read();
        if (!options.outputs.empty()) cut_at(graph, options.outputs);
        return graph;
    });
}

Graph read_onnx(const std::filesystem::path& path, const OnnxReadOptions& options) {
    return parse_onnx(read_file(path), path, options);
}

}  // namespace espalier
