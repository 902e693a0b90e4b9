#include "data/batches/framing.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/arithmetic.h"
#include "base/error.h"
#include "data/codecs/image.h"
#include "data/layout.h"

namespace espalier {
namespace {

/// One size for each of `axes`, or none if the key is not set.
Shape size_setting(std::string_view key, const Shape& sizes, std::size_t axes) {
    if (sizes.empty()) return {};
    if (sizes.size() != 1 && sizes.size() != axes) {
        throw InputError(
            "data.{} has {} sizes, and the samples have {} spatial axes\n"
            "  give one size, or one for each axis",
            key, sizes.size(), axes);
    }
    Shape size = sizes.size() == 1 ? Shape(axes, sizes[0]) : sizes;
    const std::string place = fmt::format("data.{}", key);
    if (at_place(place, [&] { return element_count(size); }) > max_image_pixels) {
        throw InputError("{} is {}, and the limit is {} million pixels\n  set a smaller size",
                         place, format_shape(size), max_image_pixels / 1'000'000);
    }
    return size;
}

bool covers(const Shape& size, const Shape& crop) {
    return std::ranges::equal(size, crop, std::greater_equal());
}

void check_scaled_images(const Column& images, const Framing& framing) {
    for (std::int64_t i = 0; i < images.size(); ++i) {
        const Shape scaled = scaled_size(framing, without_first(images.shape(i)));
        if (scaled[0] > max_image_pixels / scaled[1]) {
            throw InputError(
                "{}: would be scaled to {}, and the limit is {} million pixels\n"
                "  set a smaller data.resize",
                images.place(i), format_shape(scaled), max_image_pixels / 1'000'000);
        }
        if (framing.crop.empty() && scaled != framing.size) {
            throw InputError(
                "{}: is {}, and {} is {}; the model takes any size, but a batch needs one\n"
                "  set data.resize or data.crop",
                images.place(i), format_shape(without_first(images.shape(i))), images.place(0),
                format_shape(without_first(images.shape(0))));
        }
    }
}

}  // namespace

Framing plan_framing(const Samples& samples, const DataSettings& settings,
                     const DataRequest& request) {
    const Column& first = *samples.inputs[0];
    const Shape stored = without_first(first.shape(0));
    if (stored.empty() && (!settings.resize.empty() || !settings.crop.empty() || settings.flip)) {
        throw InputError(
            "{}: its samples are {} features, with no spatial axis\n"
            "  remove data.resize, data.crop and data.flip",
            first.source(), first.shape(0)[0]);
    }
    if (stored.empty() && settings.salt_and_pepper != SaltAndPepper{}) {
        throw InputError(
            "{}: its samples are {} features, and have no pixels\n  remove data.salt_and_pepper",
            first.source(), first.shape(0)[0]);
    }
    Framing framing{size_setting("resize", settings.resize, stored.size()),
                    size_setting("crop", settings.crop, stored.size()), settings.flip};

    const bool can_letterbox =
        samples.image_files && settings.format != DataFormat::masks && !settings.masks_path;
    if (settings.letterbox.value_or(false) && !can_letterbox) {
        throw InputError(
            "{}: data.letterbox is only for files of pictures that have no masks\n  remove it",
            first.source());
    }
    framing.letterbox = can_letterbox && settings.letterbox.value_or(request.letterbox);

    const bool resized = !framing.resize.empty();
    const Shape& uncropped = resized ? framing.resize : stored;
    if (!framing.crop.empty() && (resized || !samples.image_files) &&
        !covers(uncropped, framing.crop)) {
        throw InputError(
            "{}: data.crop is {}, and the samples are {}{}\n"
            "  set a smaller data.crop, or a data.resize that is at least as large",
            first.source(), format_shape(framing.crop), resized ? "resized to " : "",
            format_shape(uncropped));
    }
    if (!resized) {
        const bool to_model =
            samples.image_files && framing.crop.empty() && !request.inputs.empty();
        framing.resize = to_model ? without_first(layout_of(request.inputs[0]).sample)
                                  : Shape(stored.size(), free_size);
    }
    framing.size = framing.crop.empty() ? scaled_size(framing, stored) : framing.crop;
    if (samples.image_files) check_scaled_images(first, framing);
    return framing;
}

Shape scaled_size(const Framing& framing, const Shape& stored) {
    Shape size = fill_free_sizes(framing.resize, stored);
    double factor = 1;
    for (std::size_t axis = 0; axis < framing.crop.size(); ++axis) {
        factor = std::max(factor, static_cast<double>(framing.crop[axis]) / size[axis]);
    }
    if (factor > 1) {
        for (std::int64_t& length : size) length = std::llround(length * factor);
    }
    return size;
}

Box letterboxed(const Shape& stored, const Shape& scaled) {
    const auto ratio = [&](std::size_t axis) {
        return static_cast<double>(scaled[axis]) / static_cast<double>(stored[axis]);
    };
    Box covered{Shape(2), Shape(2)};
    for (std::size_t axis = 0; axis < 2; ++axis) {
        // Halves go to the even number, as in Python.
        const double length = static_cast<double>(stored[axis]) * std::min(ratio(0), ratio(1));
        covered.size[axis] = std::max<std::int64_t>(std::llrint(length), 1);
        covered.origin[axis] = (scaled[axis] - covered.size[axis]) / 2;
    }
    return covered;
}

Rectangle seen_through(const Box& window, const Box& covered, const Rectangle& place) {
    const auto along = [&](std::size_t axis, double fraction) {
        return fraction * static_cast<double>(covered.size[axis]) +
               static_cast<double>(covered.origin[axis] - window.origin[axis]);
    };
    const Rectangle seen{along(1, place.left), along(0, place.top), along(1, place.right),
                         along(0, place.bottom)};
    if (!window.mirrored) return seen;
    const auto width = static_cast<double>(window.size[1]);
    return {width - seen.right, seen.top, width - seen.left, seen.bottom};
}

Box choose_window(const Framing& framing, const Shape& scaled,
                  std::optional<Random>& augmentation) {
    Box box{Shape(scaled.size()), framing.size};
    for (std::size_t axis = 0; axis < framing.crop.size(); ++axis) {
        const std::int64_t slack = scaled[axis] - framing.crop[axis];
        box.origin[axis] = augmentation ? augmentation->below(slack + 1) : slack / 2;
    }
    box.mirrored = framing.flip && augmentation && augmentation->below(2) == 1;
    return box;
}

std::int64_t count_tiles(const Framing& framing, const Shape& scaled) {
    std::int64_t count = 1;
    for (std::size_t axis = 0; axis < scaled.size(); ++axis) {
        count *= divide_up(scaled[axis], framing.crop[axis]);
    }
    return count;
}

Tile tile_at(const Framing& framing, const Shape& scaled, std::int64_t number) {
    Tile tile{{Shape(scaled.size()), framing.crop}, Shape(scaled.size())};
    for (std::size_t axis = scaled.size(); axis-- > 0;) {
        const std::int64_t length = framing.crop[axis];
        const std::int64_t count = divide_up(scaled[axis], length);
        const std::int64_t start = number % count * length;
        tile.box.origin[axis] = std::min(start, scaled[axis] - length);
        tile.overlap[axis] = start - tile.box.origin[axis];
        number /= count;
    }
    return tile;
}

void ignore_overlap(const Tile& tile, std::span<std::int32_t> labels) {
    std::int64_t block = std::ssize(labels);
    for (std::size_t axis = 0; axis < tile.overlap.size(); ++axis) {
        const std::int64_t stride = block / tile.box.size[axis];
        for (auto start = labels.begin(); start != labels.end(); start += block) {
            std::fill_n(start, tile.overlap[axis] * stride, ignored_label);
        }
        block = stride;
    }
}

}  // namespace espalier
