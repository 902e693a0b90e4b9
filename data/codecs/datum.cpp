#include "data/codecs/datum.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"
#include "data/codecs/image.h"
#include "data/layout.h"

namespace espalier {
namespace {

using Wire = google::protobuf::internal::WireFormatLite;

/// Their numbers in caffe.proto.
enum DatumField { channels = 1, height, width, data, label, float_data, encoded };

InputError no_datum() {
    return InputError(
        "is damaged, or is not one of Caffe's Datum records\n"
        "  write the database again, with a Datum under each key");
}

Shape raw_shape(const Shape& shape, std::size_t bytes) {
    if (std::ranges::min(shape) < 1 || shape[1] * shape[2] > max_image_pixels) throw no_datum();
    if (shape[0] * shape[1] * shape[2] == static_cast<std::int64_t>(bytes)) return shape;
    throw InputError(
        "is {}, and has {} bytes of data\n  write it again, with a byte for each value",
        format_shape(shape), bytes);
}

}  // namespace

// A generated parser would copy the pixels, and so read a whole database just to list it.
Datum parse_datum(std::string_view record) {
    if (record.size() > max_file_bytes) throw no_datum();
    google::protobuf::io::CodedInputStream stream(
        reinterpret_cast<const std::uint8_t*>(record.data()), static_cast<int>(record.size()));
    Datum datum;
    std::array<std::int32_t, encoded + 1> numbers{};
    while (const std::uint32_t tag = stream.ReadTag()) {
        const int field = Wire::GetTagFieldNumber(tag);
        const Wire::WireType type = Wire::GetTagWireType(tag);
        std::uint32_t value = 0;
        bool whole = false;
        if (field == data && type == Wire::WIRETYPE_LENGTH_DELIMITED) {
            whole = stream.ReadVarint32(&value);
            datum.data = record.substr(stream.CurrentPosition(), value);
            whole = whole && stream.Skip(static_cast<int>(value));
        } else if (field <= encoded && type == Wire::WIRETYPE_VARINT) {
            whole = stream.ReadVarint32(&value);
            numbers[field] = static_cast<std::int32_t>(value);
        } else {
            whole = Wire::SkipField(&stream, tag);
            numbers[field == float_data ? field : 0] = 1;
        }
        if (!whole) throw no_datum();
    }
    if (!stream.ConsumedEntireMessage()) throw no_datum();
    if (datum.data.empty() && numbers[float_data] != 0) {
        throw InputError(
            "holds floats, and only bytes and encoded pictures are read from LMDB\n"
            "  write it from a uint8 array, or use data.format: npy");
    }
    datum.label = numbers[label];
    datum.encoded = numbers[encoded] != 0;
    datum.shape = datum.encoded ? with_first(0, image_size(datum.data))
                                : raw_shape({numbers[channels], numbers[height], numbers[width]},
                                            datum.data.size());
    return datum;
}

Raster raw_pixels(const Datum& datum) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(datum.data.data());
    std::vector values(first, first + datum.data.size());
    const std::int64_t plane = datum.shape[1] * datum.shape[2];
    if (datum.shape[0] == 3)
        std::swap_ranges(values.begin(), values.begin() + plane, values.begin() + 2 * plane);
    return {datum.shape, std::move(values)};
}

}  // namespace espalier
