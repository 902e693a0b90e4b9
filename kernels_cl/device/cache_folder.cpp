#include "kernels_cl/device/cache_folder.h"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "base/environment.h"

namespace espalier {
namespace {

/// Empty if there is none.
std::filesystem::path in_users_cache(const char* name) {
    if (const std::filesystem::path cache = environment("XDG_CACHE_HOME"); !cache.empty())
        return cache / name;
    const std::filesystem::path home = environment("HOME");
    return home.empty() ? home : home / ".cache" / name;
}

/// `setenv` may free the list while another of the application's threads reads it. This leaves the
/// old list whole. It is for one variable, once.
void add_to_environment(const std::string& variable) {
    static auto& text = *new std::string(variable);
    static auto& list = *new std::vector<char*>{text.data()};
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
        list.push_back(*entry);
    list.push_back(nullptr);
    __atomic_store_n(&environ, list.data(), __ATOMIC_RELEASE);
}

}  // namespace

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

void give_pocl_a_cache() {
    [[maybe_unused]] static const bool given = [] {
        const std::filesystem::path ours = default_cache_folder();
        if (std::getenv("POCL_CACHE_DIR") != nullptr || ours.empty() ||
            can_write_in(in_users_cache("pocl/kcache")) || !can_write_in(ours / "pocl"))
            return false;
        add_to_environment("POCL_CACHE_DIR=" + std::filesystem::absolute(ours / "pocl").string());
        return true;
    }();
}

}  // namespace espalier
