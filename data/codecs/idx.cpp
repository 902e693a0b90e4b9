// The format: two zero bytes, a type code, the number of axes, a 32-bit size for each axis, and the
// values. Everything is big-endian.
#include "data/codecs/idx.h"

#include <bit>

#include "base/error.h"
#include "base/files.h"
#include "data/codecs/gzip.h"

namespace espalier {
namespace {

constexpr std::size_t header_bytes(std::size_t axes) {
    return 4 + 4 * axes;
}

[[noreturn]] void fail_as_not_idx() {
    throw InputError(
        "is not an idx file\n"
        "  a failed download or a Git LFS pointer looks like this; get the file again");
}

ElementType element_type(char code) {
    switch (code) {
        case 0x08:
            return {ElementKind::unsigned_integer, 1};
        case 0x09:
            return {ElementKind::signed_integer, 1};
        case 0x0b:
            return {ElementKind::signed_integer, 2};
        case 0x0c:
            return {ElementKind::signed_integer, 4};
        case 0x0d:
            return {ElementKind::real, 4};
        case 0x0e:
            return {ElementKind::real, 8};
        default:
            fail_as_not_idx();
    }
}

/// An array with its type and shape, and no values yet.
Array parse_header(std::string_view bytes) {
    const auto byte = [&](std::size_t at) -> std::int64_t {
        if (at >= bytes.size()) {
            throw InputError("is truncated inside its header\n  copy or download the file again");
        }
        return static_cast<unsigned char>(bytes[at]);
    };
    if (byte(0) != 0 || byte(1) != 0 || byte(3) == 0) fail_as_not_idx();
    Array array{.type = element_type(bytes[2])};
    for (std::size_t at = 4; at < header_bytes(byte(3)); at += 4) {
        array.shape.push_back(byte(at) << 24 | byte(at + 1) << 16 | byte(at + 2) << 8 |
                              byte(at + 3));
    }
    return array;
}

}  // namespace

Array parse_idx(std::string&& bytes) {
    const bool packed = is_gzip(bytes);
    Array array = packed ? parse_header(gunzip(bytes, header_bytes(255))) : parse_header(bytes);
    const std::size_t header = header_bytes(array.shape.size());
    // One byte more than promised shows a surplus, without unpacking what may be gigabytes of it.
    array.bytes = packed ? gunzip(bytes, header + array_bytes(array.shape, array.type) + 1)
                         : std::move(bytes);
    array.bytes.erase(0, header);
    check_length(array.shape, array_bytes(array.shape, array.type), array.bytes.size());
    if (std::endian::native != std::endian::big) swap_byte_order(array);
    return array;
}

Array read_idx(const std::filesystem::path& path) {
    std::string bytes = read_file(path, max_array_bytes);
    Array array = at_place(path.string(), [&] { return parse_idx(std::move(bytes)); });
    array.source = path.string();
    return array;
}

}  // namespace espalier
