#include "data/codecs/gzip.h"

#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>

#include "base/error.h"

namespace espalier {
namespace {

/// Content is unpacked in steps of this size, so memory goes only to what is really there.
constexpr std::size_t step_bytes = std::size_t{1} << 17;

/// Deflate cannot do better than a 258-byte match for every two bits.
constexpr std::size_t best_ratio = 1032;

/// Added to the window's size, this selects the gzip wrapper.
constexpr int gzip_wrapper = 16;

}  // namespace

bool is_gzip(std::string_view bytes) {
    return bytes.starts_with("\x1f\x8b");
}

std::string gunzip(std::string_view packed, std::size_t limit) {
    z_stream stream{};
    if (inflateInit2(&stream, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> release(&stream, inflateEnd);

    std::string content;
    content.reserve(std::min(limit, packed.size() * best_ratio));
    std::string step(step_bytes, '\0');
    while (content.size() < limit) {
        const std::size_t offered = std::min(packed.size(), step_bytes);
        const std::size_t room = std::min(limit - content.size(), step_bytes);
        stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
        stream.avail_in = static_cast<uInt>(offered);
        stream.next_out = reinterpret_cast<Bytef*>(step.data());
        stream.avail_out = static_cast<uInt>(room);
        const int status = inflate(&stream, Z_NO_FLUSH);
        content.append(step, 0, room - stream.avail_out);
        packed.remove_prefix(offered - stream.avail_in);

        if (status == Z_STREAM_END) {
            // Parallel compressors write many members; gzip itself ignores anything else here.
            if (!is_gzip(packed)) break;
            inflateReset(&stream);
        } else if (status != Z_OK) {
            throw InputError("its gzip data is {}\n  copy or download the file again",
                             status == Z_BUF_ERROR ? "truncated" : "damaged");
        }
    }
    return content;
}

}  // namespace espalier
