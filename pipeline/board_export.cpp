#include "pipeline/board_export.h"

#include <algorithm>

#include "base/error.h"
#include "formats/caffe.h"
#include "graph/shapes.h"
#include "pipeline/caffe_export.h"

namespace espalier {

void check_readable(const Profile& profile, const Graph& graph) {
    at_place(fmt::format("board '{}'", profile.name),
             [&] { refuse_obstacles(profile.reads, graph); });
}

OnnxOptions onnx_options_for(const Profile& profile, const Graph& graph,
                             std::optional<Encoding> encoding, const std::vector<Shape>& inputs) {
    check_readable(profile, graph);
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
    if (profile.reads.format == ModelFormat::onnx)
        return {prepare_export(graph, onnx_options_for(profile, graph, std::nullopt, inputs)).file,
                ".onnx"};
    check_readable(profile, graph);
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
