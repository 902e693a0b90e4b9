// Arrays as samples: which axis holds the channels, and what the targets are.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "data/checksum.h"
#include "data/layout.h"
#include "data/samples/samples.h"

namespace espalier {
namespace {

constexpr ElementType byte_type{ElementKind::unsigned_integer, 1};

/// One row of an array, with an axis for the channels even if the file has none.
struct RowLayout {
    Shape stored;
    bool channels_last = false;

    Shape planar() const { return channels_last ? to_channels_first(stored) : stored; }
};

class ArrayColumn : public Column {
public:
    ArrayColumn(StoredArray array, std::vector<std::int64_t> rows, RowLayout layout,
                Filter filter = Filter::bilinear)
        : array_(std::move(array)),
          rows_(std::move(rows)),
          layout_(std::move(layout)),
          filter_(filter) {
        at_place(array_.source, [&] { element_count(layout_.stored); });
    }

    std::string source() const override { return array_.source; }
    std::int64_t size() const override { return std::ssize(rows_); }
    Shape shape(std::int64_t /*index*/) const override { return layout_.planar(); }

    std::string place(std::int64_t index) const override {
        return fmt::format("{}: sample {}", array_.source, rows_.at(index));
    }

    bool holds_integers() const override {
        return array_.type.kind == ElementKind::unsigned_integer ||
               array_.type.kind == ElementKind::signed_integer;
    }

    std::shared_ptr<const Raster> read(std::int64_t index, const Shape& size) const override {
        const Array row = read_row(array_, rows_.at(index));
        Raster raster{layout_.stored};
        if (row.type == byte_type) {
            const auto* bytes = reinterpret_cast<const std::uint8_t*>(row.bytes.data());
            raster.values = std::vector(bytes, bytes + row.bytes.size());
        } else {
            raster.values = to_floats(row);
        }
        if (layout_.channels_last) raster = to_channels_first(raster);
        return std::make_shared<const Raster>(resize(std::move(raster), size, filter_));
    }

    /// Checkpoints store what is made from this, so its form must stay.
    std::string checksum() const override {
        unsigned long of_bytes = 0;
        unsigned long of_floats = 0;
        for (const std::int64_t row : rows_) {
            if (array_.type == byte_type) {
                of_bytes = crc_of(read_row(array_, row).bytes, of_bytes);
            } else {
                of_floats = crc_of(to_floats(read_row(array_, row)), of_floats);
            }
        }
        return fmt::format("{} {} {}", format_shape(layout_.stored), of_bytes, of_floats);
    }

private:
    StoredArray array_;
    std::vector<std::int64_t> rows_;
    RowLayout layout_;
    Filter filter_;
};

void check_finite(const StoredArray& array, const std::vector<std::int64_t>& rows) {
    if (array.type.kind != ElementKind::real) return;
    for (const std::int64_t row : rows) {
        for (const float value : to_floats(read_row(array, row))) {
            if (std::isfinite(value)) continue;
            throw InputError(
                "{}: sample {} holds {}\n  remove or mend the samples that are not finite",
                array.source, row,
                std::isnan(value) ? "NaN" : "infinity, or a value too large for float32");
        }
    }
}

void check_count(const StoredArray& array, std::string_view things, const StoredArray& samples) {
    const std::int64_t count = array.shape.empty() ? 1 : array.shape[0];
    if (count == samples.shape[0] && !array.shape.empty()) return;
    throw InputError("{}: has {} {}{}, and {} has {} samples\n  use files of the same split",
                     array.source, count, things, array.shape.empty() ? " and no axes" : "",
                     samples.source, samples.shape[0]);
}

/// The model's own order, unless the other fits it better. `model` is empty if it is not known.
RowLayout input_layout(const StoredArray& array, const InputLayout& model) {
    const Shape row = without_first(array.shape);
    const Shape& wanted = model.sample;
    if (row.size() + 1 == wanted.size() || row.empty() || (wanted.empty() && row.size() == 2)) {
        return {with_first(1, row)};
    }
    const bool known_channels = row.size() == wanted.size() && wanted[0] != free_size;
    if (!known_channels && !model.channels_last && row.size() == 3 && looks_channels_last(row)) {
        throw InputError(
            "{}: its shape {} looks like samples x height x width x channels\n"
            "  channels come before height and width: save x.transpose(0, 3, 1, 2)",
            array.source, format_shape(array.shape));
    }
    if (!known_channels) return {row};
    const auto fitness = [&](const RowLayout& layout) {
        return int{layout.planar()[0] == wanted[0]} + int{fits(layout.planar(), wanted)};
    };
    const RowLayout same{row, model.channels_last};
    const RowLayout other{row, !model.channels_last};
    return fitness(other) > fitness(same) ? other : same;
}

/// How `row` lies over the `input`'s pixels, if it does.
std::optional<RowLayout> per_pixel_layout(const Shape& row, const RowLayout& input) {
    const Shape size = without_first(input.planar());
    if (size.empty() || row.empty()) return std::nullopt;
    if (row == size) return RowLayout{with_first(1, row)};
    for (const bool last : {input.channels_last, !input.channels_last}) {
        const RowLayout layout{row, last};
        if (without_first(layout.planar()) == size) return layout;
    }
    return std::nullopt;
}

/// A class number a row, from a number or a one-hot vector. Nothing if the rows are neither.
std::optional<std::vector<double>> class_labels(const StoredArray& array,
                                                const std::vector<std::int64_t>& rows) {
    std::vector<double> labels;
    for (const std::int64_t row : rows) {
        const std::vector<double> values = to_doubles(read_row(array, row));
        const auto hot = std::ranges::find(values, 1);
        if (values.size() == 1) {
            labels.push_back(values[0]);
        } else if (array.shape.size() == 2 && hot != values.end() &&
                   std::ranges::count(values, 0) + 1 == std::ssize(values)) {
            labels.push_back(hot - values.begin());
        } else {
            return std::nullopt;
        }
    }
    return labels;
}

void add_targets(Samples& samples, const StoredArray& array, const std::vector<std::int64_t>& rows,
                 const RowLayout& input, ElementType input_type, Wanted wanted) {
    const Shape row = without_first(array.shape);
    const std::int64_t row_size = at_place(array.source, [&] { return element_count(row); });
    const auto per_pixel = row_size > 1 ? per_pixel_layout(row, input) : std::nullopt;
    const RowLayout layout = per_pixel.value_or(RowLayout{row.empty() ? Shape{1} : row});
    const auto take_as = [&](TargetKind kind) {
        samples.target_kind = kind;
        samples.targets = std::make_shared<ArrayColumn>(
            array, rows, layout, kind == TargetKind::masks ? Filter::nearest : Filter::bilinear);
    };

    const bool real = array.type.kind == ElementKind::real;
    if (wanted == Wanted::labels || (wanted == Wanted::any && !real)) {
        if (per_pixel && layout.planar()[0] == 1) return take_as(TargetKind::masks);
        if (auto labels = class_labels(array, rows)) {
            samples.labels = std::move(*labels);
            return take_as(TargetKind::classes);
        }
    }
    if (wanted == Wanted::labels) {
        throw InputError(
            "{}: its shape is {}, and labels are one class a sample, or one a pixel of its {}\n"
            "  for scores or one-hot masks, save y.argmax({}); to regress on them, set loss: mse",
            array.source, format_shape(array.shape), format_shape(input.stored),
            layout.channels_last ? -1 : 1);
    }
    check_finite(array, rows);
    const bool like_input =
        per_pixel && array.type == input_type && samples.inputs[0]->holds_integers();
    samples.scaled_targets = like_input || (array.type == byte_type && layout.stored.size() > 1);
    take_as(TargetKind::values);
}

}  // namespace

std::int64_t count_samples(const StoredArray& samples) {
    if (samples.shape.size() >= 2) return samples.shape[0];
    throw InputError(
        "{}: its shape is {}, and samples need an axis that counts them and at least one more\n"
        "  check that the files of samples and labels are not swapped",
        samples.source, format_shape(samples.shape));
}

Samples array_samples(const std::vector<StoredArray>& inputs,
                      const std::optional<StoredArray>& targets,
                      const std::vector<std::int64_t>& rows, const DataRequest& request) {
    Samples samples;
    std::vector<RowLayout> layouts;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        check_count(inputs[i], "samples", inputs[0]);
        layouts.push_back(input_layout(
            inputs[i], i < request.inputs.size() ? layout_of(request.inputs[i]) : InputLayout{}));
        samples.inputs.push_back(std::make_shared<ArrayColumn>(inputs[i], rows, layouts[i]));
        check_finite(inputs[i], rows);
    }
    if (targets && request.wanted != Wanted::nothing) {
        check_count(*targets, request.wanted == Wanted::values ? "targets" : "labels", inputs[0]);
        add_targets(samples, *targets, rows, layouts[0], inputs[0].type, request.wanted);
    }
    return samples;
}

}  // namespace espalier
