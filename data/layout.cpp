#include "data/layout.h"

#include <algorithm>

#include "base/error.h"

namespace espalier {

Shape without_first(const Shape& shape) {
    return {shape.begin() + (shape.empty() ? 0 : 1), shape.end()};
}

Shape with_first(std::int64_t size, Shape shape) {
    shape.insert(shape.begin(), size);
    return shape;
}

bool looks_channels_last(const Shape& sample) {
    const auto is_few = [](std::int64_t size) { return size >= 1 && size <= 4; };
    return sample.size() >= 2 && is_few(sample.back()) &&
           std::none_of(sample.begin(), sample.end() - 1, is_few);
}

Shape to_channels_first(Shape sample) {
    std::rotate(sample.begin(), sample.end() - 1, sample.end());
    return sample;
}

Shape to_channels_last(Shape sample) {
    std::rotate(sample.begin(), sample.begin() + 1, sample.end());
    return sample;
}

bool fits(const Shape& shape, const Shape& wanted) {
    return std::ranges::equal(
        shape, wanted, [](auto size, auto fixed) { return fixed == free_size || size == fixed; });
}

InputLayout layout_of(const Shape& input) {
    const Shape sample = without_first(input);
    if (looks_channels_last(sample)) return {to_channels_first(sample), true};
    return {sample};
}

InputLayout image_layout_of(const Shape& input) {
    InputLayout layout = layout_of(input);
    Shape& sample = layout.sample;
    if (sample.size() == 3 && sample[0] == free_size) sample[0] = 3;
    if (sample.size() != 3 || sample[0] == 2 || sample[0] > 4) {
        throw InputError(
            "the model takes {}, and an image has 1, 3 or 4 channels, a height and a width\n"
            "  give this model .npy arrays",
            format_shape(input));
    }
    return layout;
}

Shape fill_free_sizes(Shape wanted, const Shape& size) {
    for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
        if (wanted[axis] == free_size) wanted[axis] = size[axis];
    }
    return wanted;
}

}  // namespace espalier
