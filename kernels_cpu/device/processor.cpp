#include "kernels_cpu/device/processor.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"

namespace espalier {
namespace {

/// On ARM, Linux gives the board's name and not the processor's.
std::string processor_name() {
    const std::string lines = read_system_file("/proc/cpuinfo");
    const std::size_t colon = lines.find(": ", lines.find("model name"));
    if (colon != std::string::npos)
        return lines.substr(colon + 2, lines.find('\n', colon) - colon - 2);
    std::string board = read_system_file("/sys/firmware/devicetree/base/model");
    std::erase(board, '\0');
    return board.empty() ? "CPU" : board;
}

/// A container may see many cores, and have the time of a few.
std::int64_t default_threads() {
    std::int64_t threads =
        std::min<std::int64_t>(std::ssize(big_cores(allowed_cores())), most_threads);
    const std::string limit = read_system_file("/sys/fs/cgroup/cpu.max");
    char* rest = nullptr;
    const std::int64_t quota = std::strtoll(limit.c_str(), &rest, 10);
    const std::int64_t period = std::strtoll(rest, nullptr, 10);
    if (period > 0) threads = std::clamp<std::int64_t>(quota / period, 1, threads);
    return threads;
}

}  // namespace

std::vector<InstructionSet> instruction_sets() {
    std::vector<InstructionSet> sets;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("bmi2")) {
        if (__builtin_cpu_supports("avx512vnni"))
            sets.push_back({"avx512_vnni", &simd::avx512_kernels, &simd::avx512_vnni_integers});
        sets.push_back({"avx512", &simd::avx512_kernels, &simd::avx512_integers});
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        std::array<unsigned, 4> words{};
        __get_cpuid_count(7, 1, words.data(), &words[1], &words[2], &words[3]);
        if ((words[0] & bit_AVXVNNI) != 0)
            sets.push_back({"avx2_vnni", &simd::avx2_kernels, &simd::avx2_vnni_integers});
        sets.push_back({"avx2", &simd::avx2_kernels, &simd::avx2_integers});
    }
#elif defined(__arm__)
    if ((getauxval(AT_HWCAP) & HWCAP_ARM_NEON) != 0)
        sets.push_back({"neon", &simd::neon_kernels, &simd::neon_integers});
#endif
#if defined(__aarch64__)
    constexpr unsigned long has_dot_product = 1 << 20;  // Older C libraries have no name for it.
    if ((getauxval(AT_HWCAP) & has_dot_product) != 0)
        sets.push_back({"neon_dot", &simd::neon_kernels, &simd::neon_dot_integers});
    sets.push_back({"neon", &simd::neon_kernels, &simd::neon_integers});
#else
    sets.push_back({"plain", &simd::plain_kernels, &simd::plain_integers});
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
        const std::string capacity =
            read_system_file(fmt::format("/sys/devices/system/cpu/cpu{}/cpu_capacity", number));
        cores.push_back({number, static_cast<int>(std::strtol(capacity.c_str(), nullptr, 10))});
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
