// Where compiled kernels are kept, by us and by the driver.
#pragma once

#include <filesystem>

namespace espalier {

/// ESPALIER_CACHE, or `espalier` in the user's cache folder; empty if there is neither.
std::filesystem::path default_cache_folder();

/// Whether files can be made in `folder`, which need not exist yet. It leaves nothing behind.
bool can_write_in(const std::filesystem::path& folder);

/// PoCL offers no device unless it can write a cache of its own. If it could not where it would
/// look, and POCL_CACHE_DIR is not set, this sets that to a folder inside ours.
void give_pocl_a_cache();

}  // namespace espalier
