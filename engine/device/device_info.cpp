#include "engine/device/device_info.h"

#include <fmt/core.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"

namespace espalier {

void lower_by_environment(const char* name, std::int64_t& limit) {
    if (const std::string value = environment(name); !value.empty())
        limit = std::min(limit, at_place(name, [&] { return parse_bytes(value); }));
}

std::string describe_kernels(const DeviceInfo& device) {
    if (is_native(device)) {
        return fmt::format("{}, {} thread{}", device.driver, device.compute_units,
                           device.compute_units == 1 ? "" : "s");
    }
    return device.shape == KernelShape::wide
               ? "wide"
               : fmt::format("vector, {} floats", device.vector_width);
}

bool is_simulated(const DeviceInfo& device) {
    return device.platform == "Oclgrind";
}

bool matches(const DeviceInfo& device, std::string_view selector) {
    if (selector.find_first_not_of("0123456789") == std::string_view::npos)
        return selector == std::to_string(device.index);
    const std::string wanted = lower_case(selector);
    return (wanted == "opencl" && !is_native(device)) ||
           wanted == device_type_names.of(device.type) ||
           lower_case(label_of(device)).find(wanted) != std::string::npos;
}

std::string label_of(const DeviceInfo& device) {
    return fmt::format("{} ({})", device.name, device.platform);
}

}  // namespace espalier
