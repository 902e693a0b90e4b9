#include "pipeline/deploy/board_export.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "export/vendors/adapt.h"
#include "formats/caffe.h"
#include "graph/ports.h"
#include "graph/shapes.h"
#include "pipeline/deploy/caffe_export.h"

namespace espalier {

namespace {

std::vector<Shape> given_or_workable(const Graph& graph, const std::vector<Shape>& inputs) {
    return inputs.empty() ? workable_input_shapes(graph) : inputs;
}

}  // namespace

void check_readable(const Profile& profile, const Graph& graph, const std::vector<Shape>& inputs) {
    const std::vector<Shape> shapes = given_or_workable(graph, inputs);
    at_place(fmt::format("board '{}'", profile.name),
             [&] { refuse_obstacles(profile.reads, graph, shapes); });
}

std::vector<std::string> suit_int8_to(const std::vector<Target>& boards, Quantization& settings) {
    std::vector<std::string> notes;
    if (settings.precision == Precision::none) return notes;
    for (const Target& board : boards) {
        const auto note = [&](std::string_view what) {
            notes.push_back(fmt::format("board '{}' needs {}", board.profile.name, what));
        };
        const Int8Restrictions& int8 = board.profile.reads.int8;
        if (int8.symmetric && !std::exchange(settings.symmetric, true))
            note("symmetric int8, so export.symmetric is true");
        if (!int8.per_channel && std::exchange(settings.per_channel, false))
            note("one scale for each weight, so export.per_channel is false");
        if (!board.profile.vendor.empty()) settings.float_layers = false;
    }
    return notes;
}

Graph graph_for(const Profile& profile, const Graph& graph, const std::vector<Shape>& inputs) {
    Graph adapted = adapted_to(profile.reads, graph, given_or_workable(graph, inputs));
    if (!profile.vendor.empty()) drop_tail(adapted);
    return adapted;
}

OnnxOptions onnx_options_for(const Profile& profile, const Graph& graph,
                             std::optional<Encoding> encoding, const std::vector<Shape>& inputs) {
    check_readable(profile, graph, inputs);
    const Restrictions& reads = profile.reads;
    if (reads.format == ModelFormat::caffe) {
        throw InputError(
            "board '{}' reads Caffe files, and not ONNX\n  for a model that came from Caffe, write "
            "-o X.caffemodel",
            profile.name);
    }
    OnnxOptions options{encoding.value_or(reads.encodings[0])};
    if (std::ranges::count(reads.encodings, options.encoding) == 0) {
        throw InputError(
            "board '{}' cannot read the {} encoding\n  leave out --encoding, and it gets {}",
            profile.name, encoding_names.of(options.encoding),
            encoding_names.of(reads.encodings[0]));
    }
    options.opset = std::min(options.opset, reads.opset.value_or(options.opset));
    options.signed_bytes = reads.int8.symmetric;
    options.inner_shapes = reads.value_info;
    if (!reads.fixed_shape) return options;
    try {
        options.fixed_inputs = inputs.empty() ? native_input_shapes(graph) : inputs;
    } catch (const InputError& error) {
        throw InputError("{}\n  board '{}' needs a fixed size: give --shape", error.what(),
                         profile.name);
    }
    return options;
}

BoardFile export_for(const Profile& profile, const ModelFile& file, const Graph& graph,
                     const std::vector<Shape>& inputs) {
    if (profile.reads.format == ModelFormat::onnx) {
        const OnnxOptions options = onnx_options_for(profile, graph, std::nullopt, inputs);
        return {prepare_export(graph_for(profile, graph, inputs), options).file, ".onnx"};
    }
    check_readable(profile, graph, inputs);
    CaffeExport plan;
    try {
        plan = plan_caffe_export(file);
    } catch (const InputError&) {
        throw InputError(
            "board '{}' reads Caffe files, and this model is not known to come from one\n"
            "  if it does, name that .caffemodel with --weights, and export it",
            profile.name);
    }
    return {caffemodel_with_weights(plan.source, load_model(plan.model).graph), ".caffemodel"};
}

}  // namespace espalier
