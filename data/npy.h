// NumPy's .npy files, in and out.
#pragma once

#include <filesystem>

#include "data/array.h"

namespace espalier {

/// Reads versions 1 to 3: booleans, integers and floats of any size and byte order, in C or Fortran
/// order. Throws InputError.
Array read_npy_array(const std::filesystem::path& path);

/// The same, as floats. Nothing is scaled, and NaN and infinity are kept.
Tensor read_npy(const std::filesystem::path& path);

/// Writes float32. Throws StorageError.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace espalier
