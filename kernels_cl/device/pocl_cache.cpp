#include "kernels_cl/device/pocl_cache.h"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "base/cache_folder.h"

namespace espalier {
namespace {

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
