#include "trainer/ranks/ranks.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>

#include "base/environment.h"

namespace espalier {
namespace {

Ranks* joined = &alone;

/// Open MPI's; and that of launchers which speak PMI, such as `srun --mpi=pmi2`.
constexpr std::array size_variables{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};
/// `srun --mpi=pmix` sets this, and leaves the size to Slurm's own variable.
constexpr const char* pmix_variable = "PMIX_RANK";

int number_in(const char* variable) {
    return std::max(1, std::atoi(environment(variable).c_str()));
}

}  // namespace

RankPart Ranks::part_of(std::int64_t batch) const {
    const std::int64_t each = batch / count;
    const std::int64_t over = batch % count;
    return {rank * each + std::min<std::int64_t>(rank, over), each + (rank < over ? 1 : 0)};
}

void Ranks::add_up_aside(std::span<const float> own, std::span<float> sums) {
    std::ranges::copy(own, sums.begin());
}

double Ranks::sum(double value) {
    add_up(std::span(&value, 1));
    return value;
}

std::string Ranks::name() const {
    utsname machine{};
    ::uname(&machine);
    return fmt::format("rank {} on {}", rank, std::string(machine.nodename));
}

Ranks& world() {
    return *joined;
}

void set_world(Ranks& ranks) {
    joined = &ranks;
}

int launched_ranks() {
    for (const char* variable : size_variables) {
        if (!environment(variable).empty()) return number_in(variable);
    }
    return environment(pmix_variable).empty() ? 1 : number_in("SLURM_STEP_NUM_TASKS");
}

void forget_launcher() {
    for (const char* variable : size_variables) ::unsetenv(variable);
    ::unsetenv(pmix_variable);
}

}  // namespace espalier
