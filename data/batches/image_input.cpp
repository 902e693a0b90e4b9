#include "data/batches/image_input.h"

#include "base/error.h"
#include "base/files.h"
#include "data/batches/dataset.h"
#include "data/layout.h"
#include "data/samples/split_rows.h"

namespace espalier {
namespace {

/// For a model of one channel, an axis too few is that channel, unless the last axis is.
bool lacks_batch_axis(const Shape& array, const Shape& model_input) {
    if (array.size() < 2 || array.size() + 2 == model_input.size()) return true;
    if (array.size() + 1 != model_input.size()) return false;
    return layout_of(model_input).sample[0] != 1 || (array.size() > 2 && array.back() == 1);
}

}  // namespace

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

Tensor array_as_input(Array array, const Shape& model_input, const Normalization& normalization) {
    const Shape stored = array.shape;
    if (stored.empty()) array.shape = {1};
    if (lacks_batch_axis(array.shape, model_input)) array.shape = with_first(1, array.shape);
    const Dataset data(std::move(array), std::nullopt, {.normalization = normalization},
                       {Split::test, {model_input}});
    Batch batch;
    data.fill(all_rows(data.size()), batch);
    Tensor& input = batch.inputs[0];
    if (model_input.size() < 2) input.shape = stored;
    return std::move(input);
}

}  // namespace espalier
