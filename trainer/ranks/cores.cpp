#include "trainer/ranks/cores.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment.h"

namespace espalier {
namespace {

/// 0 is the calling thread.
std::vector<int> cores_of(pid_t process) {
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    ::sched_getaffinity(process, sizeof allowed, &allowed);
    std::vector<int> cores;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
        if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    }
    return cores;
}

bool is_bound_unasked() {
    const auto is_set = [](const char* variable) { return !environment(variable).empty(); };
    return is_set("OMPI_MCA_orte_bound_at_launch") &&
           !is_set("OMPI_MCA_hwloc_base_binding_policy") &&
           !is_set("OMPI_MCA_hwloc_base_cpu_set") && !is_set("OMPI_MCA_hwloc_base_cpu_list") &&
           !is_set("OMPI_MCA_orte_rankfile") &&
           environment("OMPI_MCA_rmaps_base_mapping_policy").find('=') == std::string::npos;
}

}  // namespace

std::vector<int> cores_on_offer() {
    return cores_of(is_bound_unasked() ? ::getppid() : 0);
}

std::vector<int> share_of_cores(const std::vector<int>& cores, int number, int shares) {
    if (cores.empty()) return {};
    const std::ptrdiff_t first = std::ssize(cores) * number / shares;
    const std::ptrdiff_t end = std::ssize(cores) * (number + 1) / shares;
    return {cores.begin() + first, cores.begin() + std::max(end, first + 1)};
}

void keep_to_cores(const std::vector<int>& cores) {
    if (cores.empty()) return;
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    for (const int core : cores) CPU_SET(core, &allowed);
    ::sched_setaffinity(0, sizeof allowed, &allowed);
}

OnCores::OnCores(const std::vector<int>& cores) {
    if (cores.empty()) return;
    before_ = cores_of(0);
    keep_to_cores(cores);
}

}  // namespace espalier
