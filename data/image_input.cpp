#include "data/image_input.h"

#include "base/error.h"
#include "base/files.h"
#include "data/layout.h"

namespace espalier {

Tensor image_as_input(const std::filesystem::path& path, const Shape& model_input,
                      const Normalization& normalization, bool keep_size) {
    const std::string bytes = read_file(path);
    return at_place(path.string(), [&] {
        const InputLayout layout = image_layout_of(model_input);
        Raster picture = decode_picture(bytes, layout.sample[0]);
        const Shape shape =
            keep_size ? picture.shape : fill_free_sizes(layout.sample, picture.shape);
        Tensor input =
            filled(with_first(1, layout.channels_last ? to_channels_last(shape) : shape), 0);
        normalize(resize(std::move(picture), without_first(shape), Filter::bilinear),
                  channel_transforms(normalization, shape[0], true), layout.channels_last,
                  input.values.data());
        return input;
    });
}

}  // namespace espalier
