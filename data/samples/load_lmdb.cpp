// One split of LMDB databases: pictures with their labels, or with masks in a second database.
#include <algorithm>
#include <array>

#include "data/checksum.h"
#include "data/codecs/datum.h"
#include "data/codecs/lmdb.h"
#include "data/layout.h"
#include "data/samples/samples.h"
#include "data/samples/split_rows.h"

namespace espalier {
namespace {

std::uint32_t stored_number(const MaskPixel& pixel) {
    if (pixel.number) return *pixel.number;
    throw InputError("is a mask in colours\n  store each pixel's class as a grey or an index");
}

class DatumColumn : public Column {
public:
    /// Appends each row's label to `labels`.
    DatumColumn(std::shared_ptr<const Lmdb> database, std::vector<std::int64_t> rows,
                std::int64_t channels, bool masks, std::vector<double>& labels)
        : database_(std::move(database)),
          rows_(std::move(rows)),
          channels_(channels),
          masks_(masks) {
        for (const std::int64_t row : rows_) {
            database_->with_record(row, [&](std::string_view record) {
                const Datum datum = parse_datum(record);
                if (!datum.encoded) check_channels(datum.shape[0]);
                sizes_.push_back({datum.shape[1], datum.shape[2]});
                labels.push_back(datum.label);
                crc_ = crc_of(sample_of(datum.data), crc_of(sizes_.back(), crc_));
            });
        }
    }

    std::string source() const override { return database_->path(); }
    std::string place(std::int64_t index) const override {
        return database_->place(rows_.at(index));
    }
    std::int64_t size() const override { return std::ssize(rows_); }
    bool holds_integers() const override { return true; }
    std::string checksum() const override { return std::to_string(crc_); }

    Shape shape(std::int64_t index) const override {
        return {channels_, sizes_.at(index)[0], sizes_.at(index)[1]};
    }

    std::shared_ptr<const Raster> read(std::int64_t index, const Shape& size) const override {
        Raster stored = database_->with_record(rows_.at(index), [&](std::string_view record) {
            const Datum datum = parse_datum(record);
            Raster raster = !datum.encoded ? raw_pixels(datum)
                            : masks_       ? decode_mask(datum.data, stored_number)
                                           : decode_picture(datum.data, channels_);
            if (raster.shape != shape(index))
                throw InputError("was changed while in use\n  run again");
            return raster;
        });
        return std::make_shared<const Raster>(
            resize(std::move(stored), size, masks_ ? Filter::nearest : Filter::bilinear));
    }

private:
    /// All of it would take an hour for ImageNet. Checkpoints store what is made from this, so its
    /// form must stay.
    static std::string_view sample_of(std::string_view data) {
        constexpr std::size_t most_bytes = 4096;
        return data.substr((data.size() - std::min(data.size(), most_bytes)) / 2, most_bytes);
    }

    void check_channels(std::int64_t stored) const {
        if (stored == channels_) return;
        if (masks_) {
            throw InputError(
                "has {} channels, and a mask has one\n  check that the databases are not swapped",
                stored);
        }
        throw InputError(
            "has {} channels, and the model takes {}\n  write the database with the model's "
            "channels",
            stored, channels_);
    }

    std::shared_ptr<const Lmdb> database_;
    std::vector<std::int64_t> rows_;
    std::int64_t channels_;
    bool masks_;
    std::vector<std::array<std::int64_t, 2>> sizes_;
    unsigned long crc_ = 0;
};

}  // namespace

Samples load_lmdb(const DataSettings& settings, const DataRequest& request) {
    const bool tests = request.split == Split::test && settings.test_path;
    const auto pictures = std::make_shared<const Lmdb>(tests ? *settings.test_path : settings.path);
    const std::vector<std::int64_t> rows =
        split_rows(pictures->size(), settings.test_path.has_value(), settings, request);
    Samples samples{.image_files = true};
    std::vector<double> labels;
    samples.inputs = {std::make_shared<DatumColumn>(
        pictures, rows, picture_channels(pictures->path(), request), false, labels)};
    if (request.wanted == Wanted::nothing) return samples;
    if (!settings.masks_path) {
        // A record with no label reads as class 0.
        if (request.wanted == Wanted::any && std::ranges::count(labels, 0) == std::ssize(labels) &&
            rows.size() > 1)
            return samples;
        samples.target_kind = TargetKind::classes;
        samples.labels = std::move(labels);
        return samples;
    }

    const auto masks =
        std::make_shared<const Lmdb>(tests ? *settings.test_masks_path : *settings.masks_path);
    if (masks->size() != pictures->size()) {
        throw InputError(
            "{}: has {} masks, and {} has {} pictures\n  use the databases of the same split",
            masks->path(), masks->size(), pictures->path(), pictures->size());
    }
    samples.target_kind = TargetKind::masks;
    samples.targets = std::make_shared<DatumColumn>(masks, rows, 1, true, labels);
    check_mask_sizes(*samples.targets, *samples.inputs[0]);
    return samples;
}

}  // namespace espalier
