#include "data/batches/dataset.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/hash.h"
#include "data/batches/framing.h"
#include "data/batches/salt_and_pepper.h"
#include "data/checksum.h"
#include "data/layout.h"
#include "data/samples/labels.h"
#include "data/samples/samples.h"
#include "data/samples/split_rows.h"

namespace espalier {

// It has a name because `Dataset::Contents`, which the header declares, holds its types.
inline namespace dataset_parts {

/// Masks are checked before training until this many pixels are seen, and the rest as they are
/// used.
constexpr std::int64_t pixels_checked_early = 32'000'000;

/// The part of one stored sample that a batch gets.
struct View {
    std::int64_t index = 0;
    Shape scaled;
    Tile tile;
    /// The part of `scaled` that the sample covers: all, unless it is letterboxed.
    Box covered;

    /// From fractions of the stored picture to the batch's pixels.
    Rectangle seen(const Rectangle& place) const { return seen_through(tile.box, covered, place); }

    Rectangle window() const {
        return {0, 0, static_cast<double>(tile.box.size[1]), static_cast<double>(tile.box.size[0])};
    }

    /// A crop cuts the boxes, and drops those outside it.
    ObjectBoxes seen(ObjectBoxes boxes) const {
        for (ObjectBox& box : boxes) box.place = seen(box.place);
        if (tile.box.size == scaled) return boxes;
        for (ObjectBox& box : boxes) box.place = intersection(box.place, window());
        std::erase_if(boxes, [](const ObjectBox& box) { return box.place.area() == 0; });
        return boxes;
    }
};

/// A column on its way into a batch.
struct Feed {
    std::shared_ptr<const Column> column;
    /// It has the first input's spatial size, and is resized, cropped and flipped with it.
    bool framed = false;
    /// Of one sample as a batch gets it, but channels first.
    Shape shape;
    bool channels_last = false;
    std::vector<ChannelTransform> transforms;

    Shape batch_shape(std::int64_t batch) const {
        return with_first(batch, channels_last ? to_channels_last(shape) : shape);
    }

    std::shared_ptr<const Raster> read(const View& view) const {
        if (!framed) return column->read(view.index, without_first(shape));
        auto raster = column->read(view.index, view.covered.size);
        if (view.covered.size != view.scaled) {
            raster = std::make_shared<const Raster>(
                pad(*raster, view.covered.origin, view.scaled, letterbox_grey));
        }
        const Box& box = view.tile.box;
        if (box.size == view.scaled && !box.mirrored) return raster;
        return std::make_shared<const Raster>(cut(*raster, box));
    }

    void fill(const std::vector<View>& views, Tensor& tensor) const {
        tensor.shape = batch_shape(std::ssize(views));
        tensor.values.resize(element_count(tensor.shape));
        const std::size_t step = tensor.values.size() / views.size();
        for (std::size_t i = 0; i < views.size(); ++i) {
            normalize(*read(views[i]), transforms, channels_last, &tensor.values[i * step]);
        }
    }
};

Feed plan_feed(const std::shared_ptr<const Column>& column, const Column& first,
               const Framing& framing) {
    const Shape stored = column->shape(0);
    const Shape leading = without_first(first.shape(0));
    if (without_first(stored) == leading) {
        return {column, true, with_first(stored[0], framing.size)};
    }
    const bool spatial = stored.size() >= std::max<std::size_t>(leading.size(), 2);
    if (spatial && (framing.size != leading || framing.flip)) {
        throw InputError(
            "{}: its samples are {} and those of {} are {}, so they cannot move together\n"
            "  give them one size, or remove data.resize, data.crop and data.flip",
            column->source(), format_shape(stored), first.source(), format_shape(first.shape(0)));
    }
    return {column, false, stored};
}

std::vector<Feed> plan_inputs(const Samples& samples, const Framing& framing,
                              const Normalization& normalization, const DataRequest& request) {
    const Column& first = *samples.inputs[0];
    std::vector<Feed> feeds;
    for (const auto& column : samples.inputs) {
        Feed feed = plan_feed(column, first, framing);
        feed.channels_last = feeds.size() < request.inputs.size() &&
                             layout_of(request.inputs[feeds.size()]).channels_last;
        // Means and the order of channels describe the first input, and others like it.
        const Normalization applied =
            column->shape(0) == first.shape(0) ? normalization : Normalization{normalization.scale};
        feed.transforms = at_place(column->source(), [&] {
            return channel_transforms(applied, feed.shape[0], column->holds_integers());
        });
        feeds.push_back(std::move(feed));
    }
    return feeds;
}

void check_box_classes(const std::vector<ObjectBoxes>& labelled, const Column& pictures,
                       std::int64_t classes) {
    for (std::int64_t i = 0; i < std::ssize(labelled); ++i) {
        for (const ObjectBox& box : labelled[i]) {
            if (box.label < classes) continue;
            throw InputError(
                "{}: has a box of class {}, and the model's classes are 0 to {}\n"
                "  map the data's classes to the model's with data.classes",
                pictures.place(i), box.label, classes - 1);
        }
    }
}

unsigned long crc_of_boxes(const std::vector<ObjectBoxes>& labelled) {
    unsigned long crc = 0;
    for (const ObjectBoxes& boxes : labelled) {
        crc = crc_of(std::array{boxes.size()}, crc);
        for (const auto& [place, label, score, crowd] : boxes) {
            crc = crc_of(std::array{place.left, place.top, place.right, place.bottom}, crc);
            crc = crc_of(std::array{label, crowd ? 1 : 0}, crc);
        }
    }
    return crc;
}

auto loader_of(DataFormat format) {
    switch (format) {
        case DataFormat::folder:
            return load_classes;
        case DataFormat::masks:
        case DataFormat::images:
            return load_pictures;
        case DataFormat::yolo:
            return load_yolo;
        case DataFormat::coco:
            return load_coco;
        case DataFormat::lmdb:
            return load_lmdb;
        default:
            return load_arrays;
    }
}

Samples in_memory(Array samples, const std::optional<Array>& targets, const DataRequest& request) {
    const StoredArray inputs = hold(std::move(samples));
    return array_samples({inputs}, targets ? std::optional(hold(*targets)) : std::nullopt,
                         all_rows(count_samples(inputs)), request);
}

}  // namespace dataset_parts

struct Dataset::Contents {
    DataSettings settings;
    Framing framing;
    std::vector<Feed> inputs;
    TargetKind target_kind = TargetKind::none;
    /// For `classes` it only names the samples.
    Feed target;
    std::vector<std::int32_t> labels;
    std::vector<ObjectBoxes> boxes;
    std::map<std::int64_t, std::string> class_names;
    std::vector<std::string> warnings;
    /// Where samples are tiles: how many there are up to the end of each stored sample.
    std::vector<std::int64_t> tile_ends;
    double noise_share = 0;
    /// With no augmentation, a sample's noise depends only on this and its number.
    Random noise_source{0};

    void add_noise(std::span<float> sample, Random random) const {
        const Feed& feed = inputs[0];
        add_salt_and_pepper(sample, noise_share, feed.transforms, feed.column->holds_integers(),
                            feed.channels_last, random);
    }

    Shape scaled(std::int64_t index) const {
        return scaled_size(framing, without_first(inputs[0].column->shape(index)));
    }

    View view(std::int64_t sample, std::optional<Random>& augmentation) const {
        if (tile_ends.empty()) {
            View whole{sample, scaled(sample)};
            whole.tile.box = choose_window(framing, whole.scaled, augmentation);
            whole.covered =
                framing.letterbox
                    ? letterboxed(without_first(inputs[0].column->shape(sample)), whole.scaled)
                    : Box{Shape(whole.scaled.size()), whole.scaled};
            return whole;
        }
        const std::int64_t index = std::ranges::upper_bound(tile_ends, sample) - tile_ends.begin();
        const std::int64_t number = sample - (index == 0 ? 0 : tile_ends[index - 1]);
        const Shape size = scaled(index);
        return {index, size, tile_at(framing, size, number), {Shape(size.size()), size}};
    }
};

Dataset::Dataset(Array samples, const std::optional<Array>& targets, const DataSettings& settings,
                 const DataRequest& request)
    : Dataset(in_memory(std::move(samples), targets, request), settings, request) {}

Dataset::Dataset(const Samples& samples, const DataSettings& settings, const DataRequest& request) {
    const Column& first = *samples.inputs[0];
    const TargetKind kind = samples.target_kind;
    if (request.wanted == Wanted::labels && kind == TargetKind::none) {
        throw InputError("{}: has no labels\n  use data with labels, or set loss: match",
                         first.source());
    }
    if (request.wanted == Wanted::values && kind != TargetKind::values) {
        throw InputError(
            "{}: has no values to regress on\n"
            "  use data.format: npy with train_y.npy, or another loss",
            first.source());
    }

    Contents contents{settings, plan_framing(samples, settings, request)};
    contents.inputs = plan_inputs(samples, contents.framing, settings.normalization, request);
    const auto [train_noise, test_noise] = settings.salt_and_pepper;
    contents.noise_share = request.split == Split::train ? train_noise : test_noise;
    contents.noise_source = Random(request.seed).branch(hash_bytes("salt and pepper"));
    contents.target_kind = kind;
    contents.warnings = samples.warnings;
    contents.boxes = samples.boxes;
    contents.class_names = samples.class_names;
    Feed& target = contents.target;
    if (kind == TargetKind::classes) {
        target.column = samples.targets ? samples.targets : samples.inputs[0];
        contents.labels = class_numbers(samples.labels, *target.column, settings);
    } else if (kind == TargetKind::masks || kind == TargetKind::values) {
        target = plan_feed(samples.targets, first, contents.framing);
        target.channels_last = target.framed && contents.inputs[0].channels_last;
        target.transforms = channel_transforms({settings.normalization.scale}, target.shape[0],
                                               samples.scaled_targets);
    }
    if (kind == TargetKind::masks && request.split == Split::test && !settings.crop.empty()) {
        for (std::int64_t i = 0, tiles = 0; i < first.size(); ++i) {
            tiles += count_tiles(contents.framing, contents.scaled(i));
            contents.tile_ends.push_back(tiles);
        }
    }
    contents_ = std::make_shared<const Contents>(std::move(contents));
}

std::int64_t Dataset::size() const {
    if (!drawn_.empty()) return std::ssize(drawn_);
    const auto& tile_ends = contents_->tile_ends;
    return tile_ends.empty() ? contents_->inputs[0].column->size() : tile_ends.back();
}

TargetKind Dataset::target_kind() const {
    return contents_->target_kind;
}

const std::vector<std::string>& Dataset::warnings() const {
    return contents_->warnings;
}

std::vector<Shape> Dataset::input_shapes(std::int64_t batch) const {
    std::vector<Shape> shapes;
    for (const Feed& feed : contents_->inputs) shapes.push_back(feed.batch_shape(batch));
    return shapes;
}

Shape Dataset::target_shape(std::int64_t batch) const {
    if (target_kind() == TargetKind::none || target_kind() == TargetKind::boxes) return {};
    if (target_kind() == TargetKind::values) return contents_->target.batch_shape(batch);
    return with_first(batch, without_first(contents_->target.shape));
}

void Dataset::fill(std::span<const std::int64_t> indices, Batch& batch,
                   std::optional<Random> augmentation) const {
    fill_part(indices, 0, indices.size(), batch, augmentation);
}

void Dataset::fill_part(std::span<const std::int64_t> indices, std::size_t first, std::size_t count,
                        Batch& batch, std::optional<Random> augmentation) const {
    const Contents& data = *contents_;
    std::vector<View> views;
    views.reserve(count);
    const auto sample = [&](std::int64_t index) { return drawn_.empty() ? index : drawn_[index]; };
    // Each view takes its draws after those of the samples before it.
    for (std::size_t i = 0; i < indices.size(); ++i) {
        View view = data.view(sample(indices[i]), augmentation);
        if (i >= first && i < first + count) views.push_back(std::move(view));
    }

    batch.inputs.resize(data.inputs.size());
    for (std::size_t i = 0; i < data.inputs.size(); ++i) {
        data.inputs[i].fill(views, batch.inputs[i]);
    }
    for (std::size_t i = first; i < first + count && data.noise_share > 0; ++i) {
        const std::span<float> values = batch.inputs[0].values;
        const std::size_t size = values.size() / count;
        data.add_noise(
            values.subspan((i - first) * size, size),
            augmentation ? augmentation->branch(i) : data.noise_source.branch(sample(indices[i])));
    }
    if (data.target_kind == TargetKind::values) {
        data.target.fill(views, batch.targets);
    } else {
        batch.targets = {};
    }
    batch.labels.clear();
    batch.boxes.clear();
    batch.frames.clear();
    for (const View& view : views) {
        if (data.framing.letterbox)
            batch.frames.push_back(intersection(view.seen(Rectangle{0, 0, 1, 1}), view.window()));
        if (data.target_kind == TargetKind::boxes) {
            batch.boxes.push_back(view.seen(data.boxes.at(view.index)));
        } else if (data.target_kind == TargetKind::classes) {
            batch.labels.push_back(data.labels.at(view.index));
        } else if (data.target_kind == TargetKind::masks) {
            const std::size_t start = batch.labels.size();
            append_mask_classes(*data.target.read(view), *data.target.column, view.index,
                                data.settings, classes_, batch.labels);
            ignore_overlap(view.tile, std::span(batch.labels).subspan(start));
        }
    }
}

std::string Dataset::place(std::int64_t index) const {
    std::optional<Random> unaugmented;
    const View view = contents_->view(drawn_.empty() ? index : drawn_[index], unaugmented);
    return contents_->inputs[0].column->place(view.index);
}

const std::map<std::int64_t, std::string>& Dataset::class_names() const {
    return contents_->class_names;
}

Raster Dataset::restored(const Tensor& batch, std::int64_t row) const {
    const Feed& feed = contents_->inputs[0];
    const Shape sample = without_first(batch.shape);
    return denormalize(&batch.values[row * element_count(sample)],
                       feed.channels_last ? to_channels_first(sample) : sample, feed.transforms,
                       feed.channels_last);
}

Dataset Dataset::drawn(std::int64_t count) const {
    if (count >= size()) return *this;
    Dataset part = *this;
    part.drawn_ = epoch_order(size(), Random(1));
    part.drawn_.resize(count);
    for (std::int64_t& index : part.drawn_) index = drawn_.empty() ? index : drawn_[index];
    return part;
}

std::uint64_t Dataset::fingerprint() const {
    std::string text = std::to_string(size());
    for (const Feed& feed : contents_->inputs) text += " " + feed.column->checksum();
    if (target_kind() == TargetKind::classes) {
        text += fmt::format(" {}", crc_of(contents_->labels));
    } else if (target_kind() == TargetKind::boxes) {
        text += fmt::format(" {}", crc_of_boxes(contents_->boxes));
    } else if (target_kind() != TargetKind::none) {
        text += " " + contents_->target.column->checksum();
    }
    return hash_bytes(text);
}

void Dataset::limit_labels(std::int64_t classes) {
    const Contents& data = *contents_;
    if (data.target_kind == TargetKind::classes) {
        check_class_numbers(data.labels, *data.target.column, classes);
    } else if (data.target_kind == TargetKind::boxes) {
        check_box_classes(data.boxes, *data.inputs[0].column, classes);
    } else if (data.target_kind == TargetKind::masks) {
        const Column& masks = *data.target.column;
        std::vector<std::int32_t> numbers;
        for (std::int64_t i = 0, seen = 0; i < masks.size() && seen < pixels_checked_early; ++i) {
            numbers.clear();
            append_mask_classes(*masks.read(i, data.scaled(i)), masks, i, data.settings, classes,
                                numbers);
            seen += std::max(element_count(masks.shape(i)), std::ssize(numbers));
        }
    }
    classes_ = classes;
}

void Dataset::check_fits(const std::vector<Shape>& inputs) const {
    const std::vector<Feed>& feeds = contents_->inputs;
    if (inputs.size() != feeds.size()) {
        throw InputError(
            "{}: the model has {} inputs, and the data gives {}\n"
            "  use data.format: npy, with further inputs in train_x2.npy, train_x3.npy...",
            feeds[0].column->source(), inputs.size(), feeds.size());
    }
    for (std::size_t i = 0; i < feeds.size(); ++i) {
        const Shape sample = without_first(feeds[i].batch_shape(1));
        if (fits(sample, without_first(inputs[i]))) continue;
        throw InputError(
            "{}: its samples are {}, and the model takes {}\n"
            "  set model.input to the samples' shape, or data.resize or data.crop to the model's",
            feeds[i].column->source(), format_shape(sample),
            format_shape(without_first(inputs[i])));
    }
}

Dataset load_dataset(const DataSettings& settings, const DataRequest& request) {
    DataRequest stored = request;
    if (settings.validation && request.split == Split::test) {
        stored.split = Split::train;
        stored.held_out = true;
    }
    return {loader_of(settings.format)(settings, stored), settings, request};
}

std::vector<std::string> names_to_learn(const DataSettings& settings, const ModelClasses& model) {
    if (settings.format == DataFormat::folder) return folder_names_to_learn(settings, model);
    if (settings.format == DataFormat::masks) return colour_names_to_learn(settings, model);
    return {};
}

std::vector<std::int64_t> epoch_order(std::int64_t size, Random random) {
    std::vector<std::int64_t> order = all_rows(size);
    random.shuffle(order);
    return order;
}

}  // namespace espalier
