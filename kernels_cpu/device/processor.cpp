#include "kernels_cpu/device/processor.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "base/environment.h"
#include "base/error.h"

namespace espalier {
namespace {

/// On ARM, Linux gives the board's name and not the processor's.
std::string processor_name() {
    std::ifstream file("/proc/cpuinfo");
    for (std::string line; std::getline(file, line);) {
        const std::size_t colon = line.find(": ");
        if (line.starts_with("model name") && colon != std::string::npos)
            return line.substr(colon + 2);
    }
    std::string board;
    std::getline(std::ifstream("/sys/firmware/devicetree/base/model"), board, '\0');
    return board.empty() ? "CPU" : board;
}

/// A container may see many cores, and have the time of a few.
std::int64_t default_threads() {
    std::int64_t threads =
        std::min<std::int64_t>(std::ssize(big_cores(allowed_cores())), most_threads);
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0)
        threads = std::clamp<std::int64_t>(quota / period, 1, threads);
    return threads;
}

}  // namespace

std::vector<InstructionSet> instruction_sets() {
    std::vector<InstructionSet> sets;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("bmi2"))
        sets.push_back({"avx512", &simd::avx512_kernels});
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        sets.push_back({"avx2", &simd::avx2_kernels});
#elif defined(__arm__)
    if ((getauxval(AT_HWCAP) & HWCAP_ARM_NEON) != 0) sets.push_back({"neon", &simd::neon_kernels});
#endif
#if defined(__aarch64__)
    sets.push_back({"neon", &simd::neon_kernels});
#else
    sets.push_back({"plain", &simd::plain_kernels});
#endif
    return sets;
}

InstructionSet default_instruction_set() {
    const std::string wanted = environment("ESPALIER_INSTRUCTIONS");
    std::vector<std::string_view> names;
    for (const InstructionSet& set : instruction_sets()) {
        if (wanted.empty() || wanted == set.name) return set;
        names.push_back(set.name);
    }
    throw InputError("ESPALIER_INSTRUCTIONS is '{}', and this processor runs {}", wanted,
                     fmt::join(names, ", "));
}

std::vector<Core> allowed_cores() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return {Core{}};
    std::vector<Core> cores;
    for (int number = 0; number < CPU_SETSIZE; ++number) {
        if (!CPU_ISSET(number, &allowed)) continue;
        std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/cpu_capacity", number)) >>
            cores.emplace_back(Core{number}).capacity;
    }
    return cores;
}

std::vector<int> big_cores(std::span<const Core> cores) {
    const int greatest = std::ranges::max(cores, {}, &Core::capacity).capacity;
    std::vector<int> big;
    for (const Core& core : cores) {
        if (core.capacity == greatest || 3 * core.capacity > 2 * greatest)
            big.push_back(core.number);
    }
    return big;
}

DeviceInfo describe_processor(int threads, InstructionSet set) {
    if (threads < 0 || threads > most_threads)
        throw InputError("{} threads are asked for, and there can be 1 to {}", threads,
                         most_threads);
    const std::int64_t memory = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
    DeviceInfo info{.index = -1,
                    .name = processor_name(),
                    .platform = std::string(native_platform),
                    .driver = std::string(set.name),
                    .compute_units = threads > 0 ? threads : default_threads(),
                    .memory_bytes = memory,
                    .max_buffer_bytes =
                        std::min<std::int64_t>(memory, std::numeric_limits<std::ptrdiff_t>::max()),
                    // What a thread should keep in its second-level cache.
                    .local_bytes = set.kernels->lanes == 16 ? 768 << 10 : 384 << 10,
                    .max_work_group = 1,
                    .alignment_bytes = 64,
                    .vector_width = set.kernels->lanes,
                    .vector_registers = set.kernels->registers};
    lower_by_environment("ESPALIER_MEMORY", info.memory_bytes);
    info.max_buffer_bytes = std::min(info.max_buffer_bytes, info.memory_bytes);
    return info;
}

}  // namespace espalier
