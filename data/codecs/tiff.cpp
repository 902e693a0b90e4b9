// TIFF files, through libtiff. Greys, indices and RGB are read as stored, since libtiff's own
// conversion to colours keeps neither indices nor 16 bits. It serves the other colour spaces.
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>

#include "data/array.h"
#include "data/codecs/pixels.h"

namespace espalier {
namespace {

constexpr tmsize_t max_block_bytes = 1'000'000'000;

/// libtiff's handle on a file's content.
class TiffReader {
public:
    explicit TiffReader(std::string_view bytes) : bytes_(bytes) {
        const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
            TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
        TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), max_block_bytes);
        TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_message, &fault_);
        TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_message, nullptr);
        tiff_.reset(TIFFClientOpenExt(
            "", "rm", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
            [](thandle_t) { return 0; },
            [](thandle_t self) -> toff_t { return static_cast<TiffReader*>(self)->bytes_.size(); },
            nullptr, nullptr, options.get()));
        require(tiff_ != nullptr);
    }
    TiffReader(const TiffReader&) = delete;
    TiffReader& operator=(const TiffReader&) = delete;

    TIFF* get() const { return tiff_.get(); }

    void require(bool sound) const {
        if (!sound) throw corrupt_image(ran_out_ ? truncated_image : fault_);
    }

    template <class Value = std::uint16_t>
    Value field(ttag_t tag, Value missing = 0) const {
        TIFFGetFieldDefaulted(get(), tag, &missing);
        return missing;
    }

private:
    static int keep_message(TIFF* /*tiff*/, void* kept, const char* /*module*/, const char* format,
                            va_list values) {
        if (kept == nullptr) return 1;
        std::array<char, 200> text{};
        std::vsnprintf(text.data(), text.size(), format, values);
        *static_cast<std::string*>(kept) = text.data();
        return 1;
    }

    static tmsize_t read(thandle_t handle, void* output, tmsize_t count) {
        TiffReader& self = *static_cast<TiffReader*>(handle);
        const std::string_view part =
            self.bytes_.substr(std::min<toff_t>(self.at_, self.bytes_.size()), count);
        std::memcpy(output, part.data(), part.size());
        self.at_ += part.size();
        self.ran_out_ = std::ssize(part) < count;
        return std::ssize(part);
    }

    static toff_t seek(thandle_t handle, toff_t offset, int from) {
        TiffReader& self = *static_cast<TiffReader*>(handle);
        self.at_ = offset + (from == SEEK_CUR   ? self.at_
                             : from == SEEK_END ? self.bytes_.size()
                                                : 0);
        return self.at_;
    }

    std::string_view bytes_;
    toff_t at_ = 0;
    bool ran_out_ = false;
    std::string fault_ = "its header is damaged";
    std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

/// Thumbnails and the levels of a pyramid are not pages. A camera's raw file begins with one.
void check_one_page(const TiffReader& reader) {
    const auto is_page = [&] {
        return (reader.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) &
                (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
    };
    if (!is_page()) {
        throw InputError(
            "begins with a thumbnail, as a camera's raw file does\n  replace it with a PNG file");
    }
    if (TIFFLastDirectory(reader.get()) != 0) return;
    while (TIFFReadDirectory(reader.get()) != 0) {
        if (!is_page()) continue;
        throw InputError(
            "has several pages, and a sample is one picture\n"
            "  replace it with a file for each page, or give a volume as an .npy array");
    }
    reader.require(TIFFSetDirectory(reader.get(), 0) != 0);
}

void check_blocks_are_there(TIFF* tiff, std::size_t file_bytes) {
    const std::uint32_t blocks =
        TIFFIsTiled(tiff) != 0 ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    for (std::uint32_t i = 0; i < blocks; ++i) {
        const std::uint64_t start = TIFFGetStrileOffset(tiff, i);
        if (start > file_bytes || TIFFGetStrileByteCount(tiff, i) > file_bytes - start)
            throw corrupt_image(truncated_image);
    }
}

std::vector<Rgba> tiff_palette(const TiffReader& reader, int bits) {
    std::uint16_t* red = nullptr;
    std::uint16_t* green = nullptr;
    std::uint16_t* blue = nullptr;
    reader.require(bits <= 16 &&
                   TIFFGetField(reader.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 0);
    std::vector<Rgba> palette(std::size_t{1} << bits);
    // Some writers store bytes where the format asks for 16 bits.
    int shift = 0;
    for (std::size_t i = 0; i < palette.size(); ++i) {
        if (std::max({red[i], green[i], blue[i]}) > 255) shift = 8;
    }
    for (std::size_t i = 0; i < palette.size(); ++i)
        palette[i] = rgba_of(red[i] >> shift, green[i] >> shift, blue[i] >> shift);
    return palette;
}

/// How one channel of one pixel is stored.
struct TiffSample {
    int bits;
    std::uint16_t format;

    /// Whether it runs from black to white. Other kinds can only number a mask's classes.
    bool is_brightness() const { return format == SAMPLEFORMAT_UINT && bits <= 16; }
};

/// The first `values.size()` samples of `row`.
void unpack_row(const std::uint8_t* row, TiffSample sample, std::vector<std::uint16_t>& values) {
    if (!sample.is_brightness()) {
        const ElementKind kind = sample.format == SAMPLEFORMAT_IEEEFP ? ElementKind::real
                                 : sample.format == SAMPLEFORMAT_INT
                                     ? ElementKind::signed_integer
                                     : ElementKind::unsigned_integer;
        const std::size_t bytes = sample.bits / 8;
        const Array stored{.type = {kind, bytes}, .bytes = {row, row + values.size() * bytes}};
        std::ranges::transform(to_doubles(stored), values.begin(), [](double value) {
            if (value >= 0 && value <= 65535 && value == std::floor(value))
                return static_cast<std::uint16_t>(value);
            throw InputError(
                "has the value {}, and a mask's are whole numbers from 0 to 65535\n"
                "  number the classes 0, 1, 2..., and what is to be ignored 255",
                value);
        });
    } else if (sample.bits == 8) {
        std::copy_n(row, values.size(), values.begin());
    } else if (sample.bits == 16) {
        std::memcpy(values.data(), row, 2 * values.size());
    } else {
        std::size_t at = 0;
        for (std::uint16_t& value : values) {
            value = 0;
            for (int i = 0; i < sample.bits; ++i, ++at)
                value = value << 1 | (row[at / 8] >> (7 - at % 8) & 1);
        }
    }
}

/// Rows of interleaved channels. A strip is read as a tile of the picture's width.
std::vector<std::uint16_t> read_samples(const TiffReader& reader, const Pixels& pixels,
                                        TiffSample sample) {
    TIFF* tiff = reader.get();
    const bool tiled = TIFFIsTiled(tiff) != 0;
    const std::int64_t width =
        tiled ? reader.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : pixels.width;
    const std::int64_t height =
        tiled ? reader.field<std::uint32_t>(TIFFTAG_TILELENGTH)
              : std::min<std::int64_t>(reader.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP),
                                       pixels.height);
    check_pixel_count(height, width);
    const std::int64_t planes =
        reader.field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? pixels.channels : 1;
    const std::int64_t together = pixels.channels / planes;
    const std::int64_t row_bytes = (width * together * sample.bits + 7) / 8;

    if (height * row_bytes > max_block_bytes) throw corrupt_image("a strip or tile is over 1 GB");

    std::vector<std::uint16_t> values(pixels.height * pixels.width * pixels.channels);
    std::vector<std::uint8_t> block(height * row_bytes);
    std::vector<std::uint16_t> row;
    const auto read_block = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    std::uint32_t number = 0;
    for (std::int64_t plane = 0; plane < planes; ++plane) {
        for (std::int64_t top = 0; top < pixels.height; top += height) {
            const std::int64_t rows = std::min(height, pixels.height - top);
            for (std::int64_t left = 0; left < pixels.width; left += width) {
                reader.require(read_block(tiff, number++, block.data(), std::ssize(block)) >=
                               rows * row_bytes);
                row.resize(std::min(width, pixels.width - left) * together);
                for (std::int64_t y = 0; y < rows; ++y) {
                    unpack_row(&block[y * row_bytes], sample, row);
                    std::uint16_t* output =
                        &values[((top + y) * pixels.width + left) * pixels.channels + plane];
                    for (std::size_t i = 0; i < row.size(); ++i) output[i * planes] = row[i];
                }
            }
        }
    }
    return values;
}

/// Undoes what is only a way of storing: greys that count from white, and colours times alpha.
void to_plain_levels(const TiffReader& reader, const Pixels& pixels,
                     std::vector<std::uint16_t>& values) {
    const std::size_t channels = pixels.channels;
    if (reader.field(TIFFTAG_PHOTOMETRIC, std::uint16_t{PHOTOMETRIC_MINISBLACK}) ==
        PHOTOMETRIC_MINISWHITE) {
        for (std::size_t i = 0; i < values.size(); i += channels)
            values[i] = pixels.white - values[i];
    }
    std::uint16_t extras = 0;
    std::uint16_t* kinds = nullptr;
    TIFFGetField(reader.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    if (extras != 1 || kinds[0] != EXTRASAMPLE_ASSOCALPHA) return;
    for (std::size_t i = 0; i < values.size(); i += channels) {
        const std::uint32_t alpha = values[i + channels - 1];
        for (std::size_t c = 0; c + 1 < channels && alpha > 0; ++c)
            values[i + c] = std::min(values[i + c] * pixels.white / alpha, pixels.white);
    }
}

void read_as_colours(const TiffReader& reader, Pixels& pixels) {
    std::vector<std::uint32_t> packed(pixels.height * pixels.width);
    // Asked for the file's own orientation, libtiff turns nothing.
    reader.require(TIFFReadRGBAImageOriented(reader.get(), pixels.width, pixels.height,
                                             packed.data(), static_cast<int>(pixels.orientation),
                                             1) != 0);
    pixels.bytes.reserve(3 * packed.size());
    for (const std::uint32_t colour : packed) {
        for (const std::uint32_t level : {TIFFGetR(colour), TIFFGetG(colour), TIFFGetB(colour)})
            pixels.bytes.push_back(level);
    }
}

}  // namespace

Pixels decode_tiff(std::string_view bytes, Reading reading) {
    const TiffReader reader(bytes);
    check_one_page(reader);
    const std::uint16_t space =
        reader.field(TIFFTAG_PHOTOMETRIC, std::uint16_t{PHOTOMETRIC_MINISBLACK});
    const std::uint16_t compression = reader.field(TIFFTAG_COMPRESSION);
    const bool as_stored = space <= PHOTOMETRIC_PALETTE;
    Pixels pixels{reader.field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                  reader.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                  as_stored ? reader.field(TIFFTAG_SAMPLESPERPIXEL) : 3, 1,
                  std::clamp<std::size_t>(reader.field(TIFFTAG_ORIENTATION), 1, 8)};
    pixels.lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG;
    check_pixel_count(pixels.height, pixels.width);
    check_blocks_are_there(reader.get(), bytes.size());
    const TiffSample sample{reader.field(TIFFTAG_BITSPERSAMPLE),
                            reader.field(TIFFTAG_SAMPLEFORMAT)};
    const bool number = sample.format <= SAMPLEFORMAT_IEEEFP && sample.bits <= 64 &&
                        sample.bits >= (sample.format == SAMPLEFORMAT_IEEEFP ? 16 : 8) &&
                        std::has_single_bit(static_cast<unsigned>(sample.bits));
    if (pixels.channels > 4) {
        throw InputError(
            "has {} channels, and a picture has 1 to 4\n  give the samples as .npy arrays",
            pixels.channels);
    }
    if (!sample.is_brightness() && (reading == Reading::picture || !number)) {
        throw InputError(
            "holds floats, signed numbers or more than 16 bits, of which white is not known\n"
            "  save it with 8 or 16 unsigned bits, or give the samples as .npy arrays");
    }
    if (space == PHOTOMETRIC_PALETTE) pixels.palette = tiff_palette(reader, sample.bits);
    if (reading == Reading::header) return pixels;
    if (!as_stored) {
        read_as_colours(reader, pixels);
        return pixels;
    }

    pixels.value_bytes = sample.bits <= 8 ? 1 : 2;
    pixels.white = sample.is_brightness() ? (1U << sample.bits) - 1 : 255;
    std::vector<std::uint16_t> values = read_samples(reader, pixels, sample);
    if (sample.is_brightness()) to_plain_levels(reader, pixels, values);
    pixels.bytes.reserve(values.size() * pixels.value_bytes);
    for (const std::uint16_t value : values) {
        if (pixels.value_bytes == 2) pixels.bytes.push_back(value >> 8);
        pixels.bytes.push_back(value & 255);
    }
    return pixels;
}

}  // namespace espalier
