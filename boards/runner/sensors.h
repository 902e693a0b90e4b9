// What Linux says about the machine's heat, clocks and memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace espalier {

/// Each is the highest of its kind, and is unset where Linux has none.
struct Sensors {
    std::optional<double> celsius;
    std::optional<double> cpu_mhz;
    std::optional<double> gpu_mhz;
};

Sensors read_sensors(const std::filesystem::path& sysfs = "/sys");

/// The most that this process has had resident, the driver and its compiler included.
std::int64_t peak_process_bytes();

}  // namespace espalier
