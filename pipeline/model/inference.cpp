#include "pipeline/model/inference.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "data/batches/image_input.h"
#include "data/batches/image_output.h"
#include "data/class_names.h"
#include "data/codecs/npy.h"
#include "data/codecs/npz.h"
#include "data/layout.h"
#include "graph/ports.h"
#include "pipeline/model/model_file.h"

namespace espalier {

namespace {

/// Nothing if it is not a NumPy file.
std::optional<StoredArray> open_array(const std::filesystem::path& path) {
    if (!has_extension(path, ".npz")) {
        const bool array =
            has_extension(path, ".npy") || MappedFile(path).bytes().starts_with("\x93NUMPY");
        return array ? std::optional(open_npy(path)) : std::nullopt;
    }
    const std::vector<std::string> names = npz_names(path);
    if (names.size() == 1) return open_npz(path, names[0]);
    throw InputError("{}: holds the arrays {}, and an input is one\n  save that with numpy.save",
                     path.string(), some_names(names));
}

std::string assumed_normalization(const std::filesystem::path& path) {
    return fmt::format(
        "{}: the model records no normalisation, so this assumes RGB from 0 to 1\n"
        "  for any other, give an .npy file of floats, or use the model.onnx of a run whose config "
        "has `data`",
        path.string());
}

ElementType element_of(const PortType& type) {
    constexpr std::array<ElementType, 5> elements{{{ElementKind::real, 4},
                                                   {ElementKind::real, 2},
                                                   {ElementKind::unsigned_integer, 1},
                                                   {ElementKind::signed_integer, 1},
                                                   {ElementKind::signed_integer, 4}}};
    return elements.at(type.element);
}

/// Without a record, only bytes are taken for pixels, and only by a model with weights: a filter
/// gives values like its input's.
InferenceInput array_input(const StoredArray& array, const Graph& graph, std::size_t number,
                           const std::optional<Normalization>& recorded) {
    at_place(array.source, [&] { element_count(array.shape); });
    if (const PortType port = port_type(graph, graph.inputs[number].name);
        array.type == element_of(port)) {
        Tensor input{array.shape, to_floats(read_whole(array))};
        for (float& value : input.values) value = port.value_of(value);
        return {std::move(input)};
    }
    const bool integers = array.type.kind == ElementKind::unsigned_integer ||
                          array.type.kind == ElementKind::signed_integer;
    const bool assumed = !recorded && array.type == ElementType{} && !graph.constants.empty();
    if (!integers || !(recorded || assumed)) return {{array.shape, to_floats(read_whole(array))}};

    at_place(array.source, [&] { refuse_unknown_mean(graph.metadata); });
    // As in a data set, means and the order of channels describe the first input, and others like
    // it.
    Normalization applied = recorded.value_or(Normalization{});
    const Shape& shape = graph.inputs[number].shape;
    if (shape != graph.inputs[0].shape) applied = {applied.scale};
    InferenceInput input{array_as_input(read_whole(array), shape, applied)};
    if (assumed) input.notes.push_back(assumed_normalization(array.source));
    return input;
}

}  // namespace

std::vector<Shape> array_shapes(const std::vector<std::string>& paths) {
    std::vector<Shape> shapes;
    for (const std::string& path : paths) {
        if (!has_extension(path, ".npy") && !has_extension(path, ".npz")) return {};
        if (const auto array = open_array(path)) shapes.push_back(array->shape);
    }
    return shapes;
}

InferenceInput read_input(const std::filesystem::path& path, const Graph& graph, std::size_t number,
                          const std::optional<Normalization>& recorded, bool keep_size) {
    if (const auto array = open_array(path)) return array_input(*array, graph, number, recorded);

    at_place(path.string(), [&] { refuse_unknown_mean(graph.metadata); });
    const Shape& model_input = graph.inputs[number].shape;
    InferenceInput input{
        image_as_input(path, model_input, recorded.value_or(Normalization{}), keep_size)};
    if (!recorded) input.notes.push_back(assumed_normalization(path));
    const Shape sample = without_first(input.tensor.shape);
    const Shape size =
        without_first(layout_of(model_input).channels_last ? to_channels_first(sample) : sample);
    if (const Shape stored = image_size(read_file(path)); stored != size) {
        input.notes.push_back(
            fmt::format("{}: resized from {} to the model's {}; --keep-size would leave it",
                        path.string(), format_shape(stored), format_shape(size)));
    }
    return input;
}

void check_output_name(const std::filesystem::path& path) {
    for (const char* picture : {".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp"}) {
        if (has_extension(path, picture))
            throw InputError(
                "{}: pictures are written only as PNG\n  end it in .png, or in .npy for the values",
                path.string());
    }
}

std::vector<std::string> write_output(const std::filesystem::path& path, Tensor output,
                                      const Graph& graph, std::size_t number,
                                      const std::optional<Normalization>& recorded) {
    const bool indices = index_tensors(graph).contains(graph.outputs[number]);
    if (!has_extension(path, ".png")) {
        const PortType port = port_type(graph, graph.outputs[number]);
        for (float& value : output.values) value = port.stored_for(value);
        const bool wide = indices && port.element == PortType::float32;
        write_npy(path, output,
                  wide ? ElementType{ElementKind::signed_integer, 8} : element_of(port));
        return {};
    }
    // A filter with no weights gives values like its input's. Training's targets are only scaled.
    Normalization undone = recorded.value_or(Normalization{});
    if (indices || !graph.constants.empty()) undone = {.scale = indices ? 1 : undone.scale};
    if (indices && std::ranges::max(output.values) > 255)
        throw InputError("{}: the output has classes above 255\n  write an .npy file",
                         path.string());
    if (indices && output.shape.size() == 3) output.shape.insert(output.shape.begin() + 1, 1);
    const OutputPicture picture =
        at_place(path.string(), [&] { return output_as_png(output, undone); });
    write_file(path, picture.png);
    if (picture.clipped == 0) return {};
    return {
        fmt::format("{}: {} of its {} values did not fit in a picture, and were clipped\n"
                    "  write an .npy file to keep them",
                    path.string(), picture.clipped, output.values.size())};
}

}  // namespace espalier
