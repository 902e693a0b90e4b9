// Where compiled kernels, tunings and runners are kept.
#pragma once

#include <filesystem>

namespace espalier {

/// `name` in the user's cache folder; empty if there is none.
std::filesystem::path in_users_cache(const char* name);

/// ESPALIER_CACHE, or `espalier` in the user's cache folder; empty if there is neither.
std::filesystem::path default_cache_folder();

/// Whether files can be made in `folder`, which need not exist yet. It leaves nothing behind.
bool can_write_in(const std::filesystem::path& folder);

}  // namespace espalier
