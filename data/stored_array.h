// An array as its file lays it out, read a row at a time.
#pragma once

#include <memory>

#include "data/array.h"
#include "data/mapped_file.h"

namespace espalier {

/// For an array that stays in its file.
inline constexpr std::uint64_t max_stored_bytes = 10'000'000'000'000;

/// Copies share their bytes.
struct StoredArray {
    /// What messages call it: its file's path.
    std::string source;
    Shape shape;
    ElementType type;
    /// In the byte order that is not this machine's.
    bool swapped = false;
    /// The first axis varies fastest.
    bool fortran_order = false;
    /// Inside `memory` or `file`.
    std::string_view bytes;
    std::shared_ptr<const std::string> memory;
    std::shared_ptr<const MappedFile> file;
};

StoredArray hold(Array array);

/// One index of the first axis, without that axis. Throws InputError if the file cannot be read.
Array read_row(const StoredArray& array, std::int64_t row);

Array read_whole(const StoredArray& array);

}  // namespace espalier
