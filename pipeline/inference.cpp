#include "pipeline/inference.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "data/image_input.h"
#include "data/image_output.h"
#include "data/layout.h"
#include "data/npy.h"
#include "pipeline/model_file.h"

namespace espalier {

std::vector<Shape> array_shapes(const std::vector<std::string>& paths) {
    std::vector<Shape> shapes;
    for (const std::string& path : paths) {
        if (!path.ends_with(".npy")) return {};
        shapes.push_back(open_npy(path).shape);
    }
    return shapes;
}

InferenceInput read_input(const std::filesystem::path& path, const Shape& model_input,
                          const std::optional<Normalization>& recorded, bool keep_size) {
    if (path.extension() == ".npy") return {read_npy(path)};
    const std::string bytes = read_file(path);
    if (bytes.starts_with("\x93NUMPY")) return {read_npy(path)};

    InferenceInput input{
        image_as_input(path, model_input, recorded.value_or(Normalization{}), keep_size)};
    if (!recorded) {
        input.notes.push_back(fmt::format(
            "{}: the model records no normalisation, so this assumes RGB from 0 to 1\n"
            "  for any other, give an .npy file, or export the model from a config with `data`",
            path.string()));
    }
    const Shape sample = without_first(input.tensor.shape);
    const Shape size =
        without_first(layout_of(model_input).channels_last ? to_channels_first(sample) : sample);
    if (const Shape stored = image_size(bytes); stored != size) {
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
        write_npy(path, output, indices);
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
