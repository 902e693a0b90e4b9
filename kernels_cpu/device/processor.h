// What this machine's processor can run, and on which cores.
#pragma once

#include <span>
#include <vector>

#include "engine/device/device_info.h"
#include "kernels_cpu/simd/integers/kernels.h"

namespace espalier {

struct InstructionSet {
    std::string_view name;
    const simd::Kernels* kernels;
    const simd::IntegerKernels* integers;
};

/// Those that this build has and this processor runs, the best first.
std::vector<InstructionSet> instruction_sets();

/// The best, unless ESPALIER_INSTRUCTIONS names another. Throws InputError if that is not there.
InstructionSet default_instruction_set();

struct Core {
    int number = 0;
    /// As Linux rates it beside the others; 0 where it does not.
    int capacity = 0;
};

/// Those that the process may use.
std::vector<Core> allowed_cores();

/// The numbers of those with over two thirds of the greatest capacity. A layer waits for its
/// slowest thread, so the small cores would add little.
std::vector<int> big_cores(std::span<const Core> cores);

/// With 0 `threads`, there is one for each big core. Throws InputError for too many.
DeviceInfo describe_processor(int threads = 0, InstructionSet set = default_instruction_set());

}  // namespace espalier
