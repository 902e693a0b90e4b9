#include "base/cache_folder.h"

#include <unistd.h>
#include <cstdlib>

#include "base/environment.h"

namespace espalier {

std::filesystem::path in_users_cache(const char* name) {
    if (const std::filesystem::path cache = environment("XDG_CACHE_HOME"); !cache.empty())
        return cache / name;
    const std::filesystem::path home = environment("HOME");
    return home.empty() ? home : home / ".cache" / name;
}

std::filesystem::path default_cache_folder() {
    const std::filesystem::path chosen = environment("ESPALIER_CACHE");
    return chosen.empty() ? in_users_cache("espalier") : chosen;
}

bool can_write_in(const std::filesystem::path& folder) {
    std::error_code ignored;
    std::filesystem::path nearest = std::filesystem::absolute(folder, ignored);
    while (nearest.has_relative_path() && !std::filesystem::exists(nearest, ignored))
        nearest = nearest.parent_path();
    // Permissions do not tell: root has them all, even where nothing can be made.
    std::string probe = (nearest / ".espalier-XXXXXX").string();
    return !folder.empty() && mkdtemp(probe.data()) != nullptr && rmdir(probe.c_str()) == 0;
}

}  // namespace espalier
