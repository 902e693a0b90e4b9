// Shares out a machine's cores among the ranks on it.
#pragma once

#include <vector>

namespace espalier {

/// Those that this process may use. Left to itself, `mpirun` binds a rank to one core or one
/// socket, which would leave most of a machine idle; they are then those of `mpirun`.
std::vector<int> cores_on_offer();

/// Share `number` of so many `shares`. It has at least one core, so shares overlap if they must.
std::vector<int> share_of_cores(const std::vector<int>& cores, int number, int shares);

/// For the calling thread, and the threads that it starts. With no `cores` it does nothing.
void keep_to_cores(const std::vector<int>& cores);

/// The same, for as long as it exists.
class OnCores {
public:
    explicit OnCores(const std::vector<int>& cores);
    OnCores(const OnCores&) = delete;
    OnCores& operator=(const OnCores&) = delete;
    ~OnCores() { keep_to_cores(before_); }

private:
    std::vector<int> before_;
};

}  // namespace espalier
