// The bytes of an ONNX file to a graph. ONNX's checker is of no use here: it refuses files newer
// than itself, and passes data that does not fit its shape.
#include <algorithm>

#include "base/files.h"
#include "formats/onnx.h"
#include "formats/onnx/conventions.h"
#include "formats/onnx/limits.h"
#include "formats/onnx/prepare/prepare.h"
#include "formats/onnx/read/inputs.h"
#include "formats/onnx/read/node_reader.h"
#include "formats/onnx/read/recognize.h"
#include "formats/onnx/read/refusal.h"
#include "formats/onnx/read/selection.h"
#include "formats/onnx/read/simplify/functions.h"
#include "formats/onnx/read/simplify/pooled_rows.h"
#include "formats/onnx/read/simplify/simplify.h"
#include "formats/onnx/tensors.h"
#include "graph/ports.h"
#include "graph/quantization.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"

namespace espalier {
namespace onnx_format {
namespace {

using onnx::NodeProto;

/// The first with opsets and typed attributes.
constexpr std::int64_t oldest_ir_version = 3;

/// How often a file is read again, at free sizes that suit more of its layers.
constexpr int most_attempts = 8;

onnx::ModelProto parse_model(std::string_view bytes) {
    onnx::ModelProto model;
    const bool parsed = bytes.size() <= max_file_bytes &&
                        model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
                        model.has_ir_version() && model.has_graph();
    if (parsed && model.ir_version() < oldest_ir_version) {
        throw InputError("its IR version is {}, and the oldest that can be read is {}",
                         model.ir_version(), oldest_ir_version);
    }
    if (!parsed || !opset_of(model)) {
        throw InputError("it is not an ONNX model, or it is cut short\n  copy or export it again");
    }
    node_limit.check(model.graph().node_size());
    return model;
}

const OperatorReader* reader_of(const NodeProto& node) {
    static const std::map<std::string_view, OperatorReader> readers = [] {
        std::map<std::string_view, OperatorReader> all;
        for (const auto family :
             {layer_readers, norm_readers, arithmetic_readers, reduction_readers, reshaping_readers,
              moving_readers, indexing_readers, quantization_readers, shape_arithmetic_readers}) {
            for (const OperatorReader& reader : family()) all.emplace(reader.type, reader);
        }
        return all;
    }();
    const auto found = readers.find(node.op_type());
    return found != readers.end() && is_standard(node, found->first) ? &found->second : nullptr;
}

class ModelReader {
public:
    ModelReader(const onnx::ModelProto& model, const std::filesystem::path& folder,
                const Surroundings& surroundings, const OnnxReadOptions& options)
        : file_(model.graph()),
          options_(options),
          draft_{.constants = Constants(file_, folder),
                 .opset = *opset_of(model),
                 .verbatim = model.producer_name() == producer_name},
          wiring_(trace_wiring(file_)),
          collapses_(find_expansions(file_, wiring_, draft_.constants)),
          layers_(name_layers(file_, collapses_, draft_.node_names)) {
        for (const onnx::StringStringEntryProto& entry : model.metadata_props()) {
            auto& entries =
                entry.key().starts_with(input_shape_key) ? recorded_shapes_ : draft_.graph.metadata;
            // The file itself shows these, and another tool may have changed it.
            if (!entry.key().starts_with(port_type_key) && entry.key() != tail_batch_key)
                entries[entry.key()] = entry.value();
        }
        draft_.graph.metadata.insert(surroundings.metadata.begin(), surroundings.metadata.end());
        draft_.graph.tail = surroundings.tail;
        for (const onnx::ValueInfoProto& input : file_.input())
            draft_.tensor_names.reserve(input.name());
        for (const NodeProto& node : file_.node()) {
            for (const std::string& name : node.input()) draft_.tensor_names.reserve(name);
            for (const std::string& name : node.output()) draft_.tensor_names.reserve(name);
        }
    }

    /// `trial` is as for `add_inputs`. Throws OtherSizesNeeded.
    Graph read(const std::vector<Shape>& trial) {
        select_outputs();
        const std::vector<FileInput> inputs = read_inputs();
        add_inputs(draft_, inputs, trial);
        std::set<std::string> unnamed;
        for (int i = 0; i < file_.node_size(); ++i) {
            const NodeProto& node = file_.node(i);
            if (collapses_.absorbed.contains(&node) || is_standard(node, "Constant")) continue;
            if (!is_needed(node) || read_packed_weight(node)) continue;
            at_place(fmt::format("layer '{}'", layers_[i]), [&] { read_node(node, layers_[i]); });
            if (node.name().empty()) unnamed.insert(layers_[i]);
            if (draft_.verbatim) read_alias(node, layers_[i]);
        }
        refuse_what_is_unsupported();

        Graph& graph = draft_.graph;
        if (draft_.sizes_fixed) hold_free_sizes(draft_, inputs);
        if (!cut_names_.empty()) cut_at(graph, cut_names_);
        fuse_functions(graph, [&](const Node& step) {
            return !draft_.verbatim || unnamed.contains(step.name);
        });
        const std::vector<Shape> shapes = workable_input_shapes(graph);
        if (graph.nodes.empty()) throw InputError("it has no layers");
        if (draft_.verbatim) {
            flatten_pooled_rows(graph);
        } else {
            simplify(graph, shapes);
            settle_sizes(draft_, inputs);
            forget_chance_copies(graph, draft_.copies);
            name_after_weights(graph);
        }
        rejoin_constants(graph, draft_.copies);
        drop_stale_scales(graph);
        layer_limit.check(std::ssize(graph.nodes));
        return std::move(graph);
    }

    const std::string& expansion_failure() const { return collapses_.first_failure; }

    /// Input shapes that suit the layers read so far. Throws InputError if there are none.
    std::vector<Shape> better_trial() {
        draft_.graph.outputs.clear();
        return workable_input_shapes(draft_.graph);
    }

private:
    void select_outputs() {
        std::vector<std::string>& outputs = draft_.graph.outputs;
        if (options_.outputs.empty()) {
            for (const onnx::ValueInfoProto& output : file_.output())
                outputs.push_back(output.name());
        } else {
            cut_names_ = with_names_from_weights(file_, wiring_, layers_, options_.outputs);
            outputs = tensors_to_cut_at(file_, wiring_, layers_, cut_names_);
        }
        if (outputs.empty()) throw InputError("it has no outputs");
        port_limit.check(std::ssize(outputs));
        needed_ = needed_tensors(wiring_, outputs);
    }

    bool is_needed(const NodeProto& node) const {
        return (draft_.verbatim && options_.outputs.empty()) ||
               std::ranges::any_of(node.output(),
                                   [&](const std::string& name) { return needed_.contains(name); });
    }

    std::vector<FileInput> read_inputs() {
        std::vector<const onnx::ValueInfoProto*> ports;
        std::set<std::string> names;
        for (const onnx::ValueInfoProto& port : file_.input()) {
            if (wiring_.makers.contains(port.name()) || !names.insert(port.name()).second)
                throw InputError("input '{}': another tensor has its name", port.name());
            // Before IR 4, every initializer is listed as an input too.
            if (draft_.constants.contains(port.name())) continue;
            if (options_.outputs.empty() || needed_.contains(port.name())) ports.push_back(&port);
        }
        port_limit.check(std::ssize(ports) + std::ssize(draft_.graph.outputs));
        if (!options_.inputs.empty() && options_.inputs.size() != ports.size()) {
            throw InputError("it has {} inputs, and was given {} shapes", ports.size(),
                             options_.inputs.size());
        }
        std::vector<FileInput> inputs;
        for (std::size_t i = 0; i < ports.size(); ++i) {
            const std::string& name = ports[i]->name();
            const std::int32_t type = ports[i]->type().tensor_type().elem_type();
            if (port_type(draft_.graph, name).is_plain_bytes() &&
                type != onnx::TensorProto::FLOAT) {
                draft_.indices.insert(name);
            } else if (type != onnx::TensorProto::FLOAT) {
                refusal_.note(
                    fmt::format("an input of {}, not of floats or bytes", element_type_name(type)),
                    name);
                draft_.unreachable[name] = true;
                continue;
            }
            inputs.push_back(at_place(fmt::format("input '{}'", name), [&] {
                return read_input(*ports[i], recorded_shapes_[std::string(input_shape_key) + name],
                                  options_.inputs.empty() ? Shape{} : options_.inputs[i]);
            }));
        }
        return inputs;
    }

    const Collapsed* collapsed_at(const NodeProto& node) const {
        const auto found = collapses_.found.find(&node);
        return found == collapses_.found.end() ? nullptr : &found->second;
    }

    void read_alias(const NodeProto& node, const std::string& name) {
        std::vector<Node>& layers = draft_.graph.nodes;
        if (node.doc_string().starts_with(alias_prefix) && !layers.empty() &&
            layers.back().name == name)
            layers.back().alias = node.doc_string().substr(alias_prefix.size());
    }

    bool read_packed_weight(const NodeProto& node) {
        const Collapsed* collapsed = collapsed_at(node);
        const auto* packed =
            collapsed ? std::get_if<PackedWeight>(&collapsed->tag.meaning) : nullptr;
        if (packed == nullptr) return false;
        draft_.constants.add_packed(node.output(0), packed->shape, collapsed->arguments.at(0),
                                    collapsed->arguments.at(1));
        return true;
    }

    void expect_sound_wiring(const NodeProto& node, const std::vector<std::string>& inputs) const {
        if (node.output().empty() || node.output(0).empty()) throw InputError("it has no output");
        for (const std::string& name : node.output()) {
            if (draft_.constants.contains(name))
                throw InputError("its output '{}' has the name of another tensor", name);
        }
        for (const std::string& name : inputs) {
            if (!name.empty() && !draft_.constants.contains(name) &&
                !draft_.shapes.contains(name) && !draft_.sequences.contains(name) &&
                !draft_.rounded.contains(name) && !draft_.unreachable.contains(name)) {
                throw InputError("nothing before it makes its input '{}'", name);
            }
        }
    }

    void read_node(const NodeProto& node, const std::string& name) {
        const Collapsed* median = collapsed_at(node);
        const std::vector<std::string> inputs =
            median != nullptr ? median->arguments
                              : std::vector(node.input().begin(), node.input().end());
        expect_sound_wiring(node, inputs);
        NodeReader reader(node, name, draft_);
        try {
            if (median != nullptr)
                return reader.add(operator_of(median->tag).value(), {{inputs.at(0)}});
            if (read_operator(node, name, reader)) return;
        } catch (const Unsupported& reason) {
            refusal_.note(fmt::format("{} {}", node.op_type(), reason.what()), name);
        } catch (const Unreachable&) {
            // The node that is in the way has been noted.
        }
        give_up_on(node, inputs);
    }

    /// Whether all of the node was understood.
    bool read_operator(const NodeProto& node, const std::string& name, NodeReader& reader) {
        const std::string& type = node.op_type();
        const OperatorReader* known = reader_of(node);
        if (known == nullptr) {
            refusal_.note(is_standard(node, type) ? type : node.domain() + "." + type, name);
            return false;
        }
        if (node.input_size() > known->most_inputs) {
            throw InputError("it has {} inputs, and {} takes {}", node.input_size(), type,
                             known->most_inputs);
        }
        std::vector<std::string> faults;
        for (const onnx::AttributeProto& attribute : node.attribute()) {
            // Before opset 6, `consumed_inputs` was a hint about memory.
            if (std::ranges::count(known->attributes, attribute.name()) == 0 &&
                attribute.name() != "consumed_inputs") {
                faults.push_back(fmt::format("{} with the attribute '{}'", type, attribute.name()));
            }
        }
        for (int i = 1; i < node.output_size() && type != "Split"; ++i) {
            if (needed_.contains(node.output(i)))
                faults.push_back(fmt::format("{} whose output {} is used", type, i));
        }
        for (const std::string& fault : faults) refusal_.note(fault, name);
        known->read(reader);
        return faults.empty();
    }

    /// Marks the node's outputs as unreachable, and what it reads as the place for a cut.
    void give_up_on(const NodeProto& node, const std::vector<std::string>& inputs) {
        bool computed = false;
        for (const std::string& name : inputs) {
            const auto unreachable = draft_.unreachable.find(name);
            const bool reached = unreachable == draft_.unreachable.end();
            computed = computed || (reached ? draft_.shapes.contains(name) : unreachable->second);
            cut_.insert(name);
        }
        computed = computed && !is_standard(node, "Shape") && !is_standard(node, "Size");
        for (const std::string& name : node.output()) {
            if (!name.empty()) draft_.unreachable[name] = computed;
        }
    }

    void refuse_what_is_unsupported() {
        const std::set<std::string> indices = index_tensors(draft_.graph);
        for (const std::string& name : draft_.graph.outputs) {
            if (draft_.constants.contains(name))
                refusal_.note("an output that is a constant", name);
            if (draft_.rounded.contains(name) ||
                (draft_.indices.contains(name) && !indices.contains(name)))
                refusal_.note("an output of 8-bit integers", name);
            cut_.insert(name);
        }
        if (refusal_.empty()) return;
        if (draft_.sizes_wanted)
            refusal_.add_hint(
                "to settle the free sizes, give the input's shape: --shape, or model.input");
        std::vector<std::string> cut;
        for (const Node& node : draft_.graph.nodes) {
            const std::string& tensor = node.outputs[0];
            if (cut_.contains(tensor) && !draft_.unreachable.contains(tensor))
                cut.push_back(tensor);
        }
        refusal_.raise(cut);
    }

    const onnx::GraphProto& file_;
    const OnnxReadOptions& options_;
    Draft draft_;
    Wiring wiring_;
    Collapses collapses_;
    std::vector<std::string> layers_;
    std::map<std::string, std::string> recorded_shapes_;
    std::vector<std::string> cut_names_;
    std::set<std::string> needed_;
    std::set<std::string> cut_;
    Refusal refusal_;
};

Graph read_model(onnx::ModelProto model, const std::filesystem::path& folder,
                 const OnnxReadOptions& options) {
    const Surroundings surroundings = prepare_file(model, folder, options.outputs.empty());
    std::vector<Shape> trial;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
        ModelReader reader(model, folder, surroundings, options);
        try {
            return reader.read(trial);
        } catch (const OtherSizesNeeded&) {
            trial = reader.better_trial();
        } catch (const InputError& error) {
            // The nodes of an expansion that was not recognised are the likeliest cause.
            if (reader.expansion_failure().empty()) throw;
            throw InputError("{}\n  {}", error.what(), reader.expansion_failure());
        }
    }
    throw InputError(
        "its inputs have free sizes, and none was found that suits its layers\n"
        "  give the input's shape: --shape, or model.input");
}

}  // namespace
}  // namespace onnx_format

Graph parse_onnx(std::string_view bytes, const std::filesystem::path& source,
                 const OnnxReadOptions& options) {
    return at_place(source.string(), [&] {
        return onnx_format::read_model(onnx_format::parse_model(bytes), source.parent_path(),
                                       options);
    });
}

std::set<std::filesystem::path> external_onnx_files(std::string_view bytes,
                                                    const std::filesystem::path& source) {
    return onnx_format::external_files(onnx_format::parse_model(bytes).graph(),
                                       source.parent_path());
}

bool is_onnx(std::string_view bytes) {
    try {
        onnx_format::parse_model(bytes);
        return true;
    } catch (const InputError&) {
        return false;
    }
}

Graph read_onnx(const std::filesystem::path& path, const OnnxReadOptions& options) {
    return parse_onnx(read_file(path), path, options);
}

}  // namespace espalier
