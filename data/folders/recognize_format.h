// Tells a data set's format from the names of its files.
#pragma once

#include "data/settings.h"

namespace espalier {

/// Pictures in several folders are `folder`, though only a model can show that those are classes.
/// Throws InputError.
DataFormat recognize_format(const std::filesystem::path& path);

/// Whether the samples of a data set in the format `npy` are floats. Throws InputError.
bool holds_floats(const std::filesystem::path& path);

}  // namespace espalier
