// The format: a magic string, a version, the header's length, the header, and the values. The
// header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#include "data/codecs/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/files.h"
#include "base/half.h"

namespace espalier {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::big ? '>' : '<';
/// NumPy's own limit.
constexpr std::size_t max_axes = 64;
/// A larger array stays in its file.
constexpr std::size_t most_held_bytes = 32'000'000;

[[noreturn]] void fail_in_header() {
    throw InputError("its header is damaged\n  write the file again with numpy.save");
}

void skip_spaces(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

/// Removes `token` from the front of `text`, if it is there.
bool take(std::string_view& text, std::string_view token) {
    skip_spaces(text);
    if (!text.starts_with(token)) return false;
    text.remove_prefix(token.size());
    skip_spaces(text);
    return true;
}

/// The header from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
    const std::size_t at = header.find(key);
    if (at == std::string_view::npos) fail_in_header();
    header.remove_prefix(at + key.size());
    if (!(take(header, "'") || take(header, "\"")) || !take(header, ":")) fail_in_header();
    return header;
}

bool parse_flag(std::string_view text) {
    if (take(text, "True")) return true;
    if (!take(text, "False")) fail_in_header();
    return false;
}

Shape parse_sizes(std::string_view text) {
    if (!take(text, "(")) fail_in_header();
    Shape shape;
    while (!take(text, ")")) {
        std::int64_t size = 0;
        const auto parsed = std::from_chars(text.data(), text.data() + text.size(), size);
        if (parsed.ec != std::errc{} || size < 0 || shape.size() == max_axes) fail_in_header();
        shape.push_back(size);
        text.remove_prefix(parsed.ptr - text.data());
        take(text, "L");  // Python 2 marks its long integers.
        if (!take(text, ",") && !text.starts_with(')')) fail_in_header();
    }
    return shape;
}

struct StoredType {
    ElementType type;
    bool swapped = false;
};

StoredType parse_type(std::string_view text) {
    const bool is_string = take(text, "'") || take(text, "\"");
    const std::string_view name = is_string ? text.substr(0, text.find_first_of("'\"")) : "record";
    const bool has_order = name.find_first_of("<>|=") == 0;
    const bool swapped = name.find_first_of("<>") == 0 && name[0] != native_order;
    const std::string_view code = name.substr(has_order ? 1 : 0);

    if (code == "b1") return {{ElementKind::boolean, 1}};
    for (const std::size_t bytes : {1, 2, 4, 8}) {
        if (code == fmt::format("u{}", bytes)) {
            return {{ElementKind::unsigned_integer, bytes}, swapped};
        }
        if (code == fmt::format("i{}", bytes)) {
            return {{ElementKind::signed_integer, bytes}, swapped};
        }
    }
    for (const std::size_t bytes :
         {sizeof(float) / 2, sizeof(float), sizeof(double), sizeof(long double)}) {
        if (code == fmt::format("f{}", bytes)) return {{ElementKind::real, bytes}, swapped};
    }
    throw InputError(
        "its type is '{:.20}', which is not a boolean, an integer or a float\n"
        "  save an array of plain numbers, such as x.astype('float32')",
        name);
}

/// Removes everything before the values from `bytes`, and returns the header.
std::string_view take_header(std::string_view& bytes) {
    if (bytes.starts_with("PK")) {
        throw InputError(
            "is a zip archive, as .npz and PyTorch files are\n  save one array with numpy.save");
    }
    if (!bytes.starts_with(magic.substr(0, bytes.size()))) {
        throw InputError("is not an .npy file\n  write it with numpy.save");
    }
    const auto need = [&](std::size_t count) {
        if (bytes.size() < count) {
            throw InputError("is truncated inside its header\n  copy or write the file again");
        }
    };
    const auto byte = [&](std::size_t at) -> std::size_t {
        need(at + 1);
        return static_cast<unsigned char>(bytes[at]);
    };
    const std::size_t version = byte(6);
    if (version < 1 || version > 3) {
        throw InputError("has .npy version {}, and versions 1 to 3 are known", version);
    }
    const std::size_t start = version == 1 ? 10 : 12;
    std::size_t length = 0;
    for (std::size_t at = start; at-- > 8;) length = length << 8 | byte(at);
    need(start + length);
    const std::string_view header = bytes.substr(start, length);
    bytes.remove_prefix(start + length);
    return header;
}

}  // namespace

StoredArray parse_npy(std::string_view bytes) {
    const std::string_view header = take_header(bytes);
    const StoredType stored = parse_type(value_of(header, "descr"));
    const Shape shape = parse_sizes(value_of(header, "shape"));
    check_length(shape, array_bytes(shape, stored.type, max_stored_bytes), bytes.size());
    return {.shape = shape,
            .type = stored.type,
            .swapped = stored.swapped,
            .fortran_order = parse_flag(value_of(header, "fortran_order")),
            .bytes = bytes};
}

StoredArray open_npy(const std::filesystem::path& path) {
    const auto file = std::make_shared<const MappedFile>(path);
    StoredArray array = at_place(path.string(), [&] { return parse_npy(file->bytes()); });
    array.source = path.string();
    array.file = file;
    return array.bytes.size() > most_held_bytes ? array : hold(read_whole(array));
}

Tensor read_npy(const std::filesystem::path& path) {
    const StoredArray array = open_npy(path);
    at_place(array.source, [&] { element_count(array.shape); });
    return {array.shape, to_floats(read_whole(array))};
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor, ElementType type) {
    constexpr std::int64_t prefix_bytes = 10;
    constexpr std::int64_t alignment = 64;
    const bool real = type.kind == ElementKind::real;
    std::string header = fmt::format(
        "{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}", native_order,
        real                                       ? 'f'
        : type.kind == ElementKind::signed_integer ? 'i'
                                                   : 'u',
        type.bytes, fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
    header.resize(round_up(prefix_bytes + std::ssize(header) + 1, alignment) - prefix_bytes, ' ');
    header.back() = '\n';

    std::string bytes(magic);
    bytes += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
    bytes += header;
    const auto append = [&](const auto& values) {
        bytes.append(reinterpret_cast<const char*>(values.data()),
                     values.size() * sizeof values[0]);
    };
    const auto append_as = [&](const auto& convert) {
        std::vector<decltype(convert(0))> values(tensor.values.size());
        std::ranges::transform(tensor.values, values.begin(), convert);
        append(values);
    };
    if (real && type.bytes == 2) {
        append_as(float_to_half);
    } else if (real) {
        append(tensor.values);
    } else if (type.bytes == 1) {
        append_as([](float value) { return static_cast<std::uint8_t>(std::llround(value)); });
    } else if (type.bytes == 4) {
        append_as([](float value) { return static_cast<std::int32_t>(std::llround(value)); });
    } else {
        append_as([](float value) { return std::llround(value); });
    }
    write_file(path, bytes);
}

}  // namespace espalier
