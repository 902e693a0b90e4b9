// NumPy's .npy files, in and out.
#pragma once

#include <filesystem>

#include "data/stored_array.h"

namespace espalier {

/// Reads versions 1 to 3: booleans, integers and floats of any size and byte order, in C or Fortran
/// order. Throws InputError.
StoredArray open_npy(const std::filesystem::path& path);

/// The same, from a file's content, which must outlive the result.
StoredArray parse_npy(std::string_view bytes);

/// The whole array, as floats. Nothing is scaled, and NaN and infinity are kept.
Tensor read_npy(const std::filesystem::path& path);

/// `type` is a real of 2 or 4 bytes, or an integer that can hold the values. Throws StorageError.
void write_npy(const std::filesystem::path& path, const Tensor& tensor,
               ElementType type = {ElementKind::real, 4});

}  // namespace espalier
