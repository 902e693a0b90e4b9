// Image files as a column: headers are read at once, and pixels when they are asked for.
#include <array>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "base/error.h"
#include "base/files.h"
#include "data/checksum.h"
#include "data/codecs/image.h"
#include "data/layout.h"
#include "data/samples/samples.h"

namespace espalier {
namespace {

/// Keeps what comes first until it is full: each epoch reads every sample, so evicting gains
/// nothing. The latest is kept too, since the tiles of one image are read in turn.
class RasterCache {
public:
    std::shared_ptr<const Raster> find(std::int64_t index) {
        const std::lock_guard lock(mutex_);
        if (index == latest_index_) return latest_;
        const auto found = kept_.find(index);
        return found == kept_.end() ? nullptr : found->second;
    }

    void offer(std::int64_t index, const std::shared_ptr<const Raster>& raster) {
        const auto bytes_of = [](const auto& values) { return values.size() * sizeof(values[0]); };
        const std::size_t bytes = std::visit(bytes_of, raster->values) + entry_bytes;
        const std::lock_guard lock(mutex_);
        latest_index_ = index;
        latest_ = raster;
        if (bytes <= room_ && kept_.emplace(index, raster).second) room_ -= bytes;
    }

private:
    static constexpr std::size_t entry_bytes = 200;

    std::mutex mutex_;
    std::size_t room_ = 32'000'000;
    std::unordered_map<std::int64_t, std::shared_ptr<const Raster>> kept_;
    std::int64_t latest_index_ = -1;
    std::shared_ptr<const Raster> latest_;
};

class ImageColumn : public Column {
public:
    ImageColumn(std::string folder, std::vector<std::string> files, std::int64_t channels,
                std::function<Raster(std::string_view)> decode, Filter filter)
        : folder_(std::move(folder)),
          files_(std::move(files)),
          channels_(channels),
          decode_(std::move(decode)),
          resampling_(filter) {
        for (const std::string& path : files_) {
            const MappedFile file(path);
            const Shape size = at_place(path, [&] { return image_size(file.bytes()); });
            sizes_.push_back({size[0], size[1]});
        }
    }

    std::string source() const override { return folder_; }
    std::string place(std::int64_t index) const override { return files_.at(index); }
    std::int64_t size() const override { return std::ssize(files_); }
    bool holds_integers() const override { return true; }

    /// Checkpoints store what is made from this, so its form must stay.
    std::string checksum() const override {
        unsigned long crc = 0;
        for (const std::string& path : files_) {
            const MappedFile file(path);
            crc = crc_of(std::to_string(file.bytes().size()), crc);
            crc = crc_of(telling_part(file.bytes()), crc);
        }
        return std::to_string(crc);
    }

    Shape shape(std::int64_t index) const override {
        return {channels_, sizes_.at(index)[0], sizes_.at(index)[1]};
    }

    std::shared_ptr<const Raster> read(std::int64_t index, const Shape& size) const override {
        if (auto cached = cache_.find(index)) return cached;
        const std::string bytes = read_file(files_.at(index));
        Raster stored = at_place(files_[index], [&] { return decode_(bytes); });
        if (stored.shape != shape(index)) {
            throw InputError("{}: was changed while in use\n  run again", files_[index]);
        }
        auto raster = std::make_shared<const Raster>(resize(std::move(stored), size, resampling_));
        cache_.offer(index, raster);
        return raster;
    }

private:
    std::string folder_;
    std::vector<std::string> files_;
    std::int64_t channels_;
    std::function<Raster(std::string_view)> decode_;
    Filter resampling_;
    std::vector<std::array<std::int64_t, 2>> sizes_;
    mutable RasterCache cache_;
};

}  // namespace

std::shared_ptr<const Column> picture_column(std::string folder, std::vector<std::string> files,
                                             std::int64_t channels) {
    return std::make_shared<ImageColumn>(
        std::move(folder), std::move(files), channels,
        [channels](std::string_view bytes) { return decode_picture(bytes, channels); },
        Filter::bilinear);
}

std::shared_ptr<const Column> mask_column(std::string folder, std::vector<std::string> files,
                                          const MaskValue& value_of) {
    return std::make_shared<ImageColumn>(
        std::move(folder), std::move(files), 1,
        [value_of](std::string_view bytes) { return decode_mask(bytes, value_of); },
        Filter::nearest);
}

}  // namespace espalier
