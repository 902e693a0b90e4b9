#include "pipeline/inference.h"

#include "base/error.h"
#include "base/files.h"
#include "data/image_input.h"
#include "data/layout.h"
#include "data/npy.h"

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

}  // namespace espalier
