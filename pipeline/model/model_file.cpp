#include "pipeline/model/model_file.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "data/layout.h"
#include "formats/caffe.h"
#include "formats/fixed_sizes.h"
#include "formats/onnx.h"
#include "graph/reference/halves.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"
#include "trainer/loop/checkpoint.h"
#include "trainer/selection.h"

namespace espalier {
namespace {

/// The extension matters only for a checkpoint cut so short that nothing else shows what it was.
bool holds_checkpoint(const std::filesystem::path& path, std::string_view bytes) {
    return is_checkpoint(bytes) || has_extension(path, ".ckpt");
}

bool holds_pack(const std::filesystem::path& path, std::string_view bytes) {
    return is_pack(bytes) || has_extension(path, ".pack");
}

/// `untrained` gets the layers that a .caffemodel lacks.
LoadedModel read_model(const ModelFile& file, std::vector<UntrainedLayer>& untrained) {
    const std::filesystem::path& path = file.path;
    if (is_prototxt(path)) {
        CaffeModel model = read_caffe(path, {file.weights, file.outputs, file.inputs, file.seed});
        untrained = std::move(model.untrained);
        return {std::move(model.graph), std::move(model.warnings)};
    }
    if (has_extension(path, ".caffemodel")) {
        throw InputError(
            "{}: a .caffemodel is read together with its network\n"
            "  name the .prototxt as the model, and this file with --weights or model.weights",
            path.string());
    }
    if (file.weights) {
        throw InputError(
            "{}: only a .prototxt takes its weights from another file\n"
            "  remove --weights or model.weights",
            path.string());
    }
    const std::string bytes = read_file(path);
    if (bytes.starts_with("PK\x03\x04")) {
        throw InputError(
            "{}: it is a zip archive, as PyTorch and Keras save models\n  export it to ONNX; "
            "docs/guides/pytorch.md shows how",
            path.string());
    }
    Graph graph;
    if (holds_pack(path, bytes)) {
        Pack pack = at_place(path.string(), [&] { return parse_pack(bytes); });
        if (file.outputs.empty())
            return {std::move(pack.graph), {}, std::move(pack.tests), std::move(pack.tuning)};
        graph = std::move(pack.graph);
    } else if (holds_checkpoint(path, bytes)) {
        graph = parse_checkpoint(bytes, path).graph;
    } else {
        return {parse_onnx(bytes, path, {file.outputs, file.inputs})};
    }
    if (!file.outputs.empty()) at_place(path.string(), [&] { cut_at(graph, file.outputs); });
    return {std::move(graph)};
}

void ask_for_halves(LoadedModel& model) {
    if (!model.graph.scales.empty())
        throw InputError("it is int8, and --half is for a model in floats\n  leave out --half");
    if (!model.tests.empty() && !asks_for_halves(model.graph)) {
        throw InputError(
            "this pack's tests were made for floats\n  make one with `espalier pack MODEL --half`");
    }
    model.graph.metadata[halves_key] = "1";
}

LoadedModel read_at_its_size(const ModelFile& file, std::vector<UntrainedLayer>& untrained) {
    LoadedModel model = read_model(file, untrained);
    if (!file.keeps_halves) model.graph.metadata.erase(halves_key);
    if (file.half) at_place(file.path.string(), [&] { ask_for_halves(model); });
    if (file.inputs.empty()) return model;
    std::vector<Shape> shapes = file.inputs;
    for (std::size_t i = 0; i < std::min(shapes.size(), model.graph.inputs.size()); ++i) {
        const Shape& own = model.graph.inputs[i].shape;
        if (!own.empty() && !shapes[i].empty() && own[0] != free_size) shapes[i][0] = own[0];
    }
    model.graph = at_place(file.path.string(),
                           [&] { return with_input_shapes(std::move(model.graph), shapes); });
    return model;
}

std::string listed(const std::vector<UntrainedLayer>& layers) {
    std::vector<std::string> names;
    names.reserve(layers.size());
    for (const UntrainedLayer& layer : layers) names.push_back(layer.name);
    return list_briefly(names);
}

std::string untrained_warning(const ModelFile& file, const std::vector<UntrainedLayer>& layers) {
    return fmt::format("{} has no weights for these layers, which start from their fillers: {}",
                       file.weights->string(), listed(layers));
}

/// A batch norm that is not frozen learns its statistics, even if it has no scale to train.
bool is_trained(const UntrainedLayer& layer, const Graph& graph, const Selection& selection) {
    const auto node = std::ranges::find(graph.nodes, layer.name, &Node::name);
    if (node != graph.nodes.end() && node->is<BatchNorm>())
        return !selection.fixed_norms.contains(layer.name);
    return std::ranges::any_of(
        layer.constants, [&](const std::string& name) { return selection.trained.contains(name); });
}

}  // namespace

bool has_extension(const std::filesystem::path& path, std::string_view lower_case_extension) {
    return lower_case(path.extension().string()) == lower_case_extension;
}

bool is_prototxt(const std::filesystem::path& path) {
    return has_extension(path, ".prototxt");
}

bool has_only_fillers(const ModelFile& file) {
    return is_prototxt(file.path) && !file.weights;
}

LoadedModel load_model(const ModelFile& file, const std::vector<StageSettings>& stages) {
    std::vector<UntrainedLayer> untrained;
    LoadedModel model = read_at_its_size(file, untrained);
    if (untrained.empty()) return model;
    model.warnings.push_back(untrained_warning(file, untrained));
    for (const StageSettings& stage : stages) {
        if (!stage.trains() || stage.loss == Loss::match) continue;
        const Selection selection = select_parameters(model.graph, stage);
        std::erase_if(untrained, [&](const UntrainedLayer& layer) {
            return is_trained(layer, model.graph, selection);
        });
    }
    if (untrained.empty()) return model;
    throw InputError(
        "{}: it has no weights for these layers, which would stay untrained: {}\n"
        "  layers are matched by name: give them the names that they have in that file,\n"
        "  cut before them with --outputs, or train them in a stage on labelled data",
        file.weights->string(), listed(untrained));
}

LoadedModel load_model_to_inspect(const ModelFile& file) {
    std::vector<UntrainedLayer> untrained;
    LoadedModel model = read_at_its_size(file, untrained);
    if (!untrained.empty()) model.warnings.push_back(untrained_warning(file, untrained));
    return model;
}

std::set<std::filesystem::path> weight_files(const ModelFile& file) {
    if (is_prototxt(file.path)) return {file.weights.value_or(file.path)};
    std::set<std::filesystem::path> files;
    const std::string bytes = read_file(file.path);
    if (!holds_checkpoint(file.path, bytes) && !holds_pack(file.path, bytes))
        files = external_onnx_files(bytes, file.path);
    files.insert(file.path);
    return files;
}

std::uint64_t stored_bytes(const ModelFile& file) {
    std::uint64_t bytes = 0;
    for (const std::filesystem::path& stored : weight_files(file))
        bytes += std::filesystem::file_size(stored);
    return bytes;
}

LoadedModel load_model_for(ModelFile file, const std::vector<Shape>& shapes) {
    std::string fault;
    try {
        return load_model(file);
    } catch (const InputError& error) {
        if (shapes.empty() || !file.inputs.empty()) throw;
        fault = error.what();
    }
    file.inputs = shapes;
    try {
        return load_model(file);
    } catch (const InputError& error) {
        if (shapes.size() == 1 || fault == error.what()) throw;
        throw InputError("{}\n  and with the {} shapes as those of its inputs: {}", fault,
                         shapes.size(), error.what());
    }
}

Graph with_input_shapes(Graph graph, const std::vector<Shape>& shapes) {
    infer_shapes(graph, shapes);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        Shape& own = graph.inputs[i].shape;
        if (graph.tail && has_sizes(graph, sizes_pinned) && !own.empty() &&
            without_first(own) != without_first(shapes[i])) {
            throw InputError(
                "its tail that selects was made for samples of {}, not {}\n  export the model at "
                "that size, or cut it before the tail with --outputs or model.outputs",
                format_shape(without_first(own)), format_shape(without_first(shapes[i])));
        }
        own = shapes[i];
    }
    return graph;
}

}  // namespace espalier
