#include "boards/runner/sensors.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>

namespace espalier {
namespace {

/// Of `file` in each entry of `folder` whose name has `part` in it.
std::optional<double> highest_reading(const std::filesystem::path& folder, std::string_view part,
                                      const char* file, double unit) {
    std::optional<double> highest;
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
        if (entry.path().filename().string().find(part) == std::string::npos) continue;
        if (double reading = 0; std::ifstream(entry.path() / file) >> reading)
            highest = std::max(highest, std::optional(reading / unit));
    }
    return highest;
}

}  // namespace

Sensors read_sensors(const std::filesystem::path& sysfs) {
    return {
        highest_reading(sysfs / "class/thermal", "thermal_zone", "temp", 1e3),
        highest_reading(sysfs / "devices/system/cpu/cpufreq", "policy", "scaling_cur_freq", 1e3),
        highest_reading(sysfs / "class/devfreq", "gpu", "cur_freq", 1e6)};
}

std::int64_t peak_process_bytes() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return std::int64_t{usage.ru_maxrss} * 1024;
}

}  // namespace espalier
