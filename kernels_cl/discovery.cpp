#include "kernels_cl/discovery.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/error.h"

namespace espalier {
namespace {

template <class Value>
Value device_value(cl_device_id device, cl_device_info name) {
    Value value{};
    check_cl(clGetDeviceInfo(device, name, sizeof value, &value, nullptr), "describe itself");
    return value;
}

template <class Query, class Object>
std::string info_text(Query query, Object object, cl_uint name) {
    std::size_t size = 0;
    check_cl(query(object, name, 0, nullptr, &size), "describe itself");
    std::string text(size, '\0');
    check_cl(query(object, name, size, text.data(), nullptr), "describe itself");
    text.erase(text.find_last_not_of(std::string_view(" \0", 2)) + 1);
    return text;
}

void apply_overrides(DeviceInfo& info) {
    if (const char* shape = std::getenv("ESPALIER_KERNELS"); shape != nullptr && *shape != 0) {
        info.shape = at_place("ESPALIER_KERNELS", [&] { return kernel_shape_names.parse(shape); });
    }
    if (const char* width = std::getenv("ESPALIER_VECTOR_WIDTH"); width != nullptr && *width != 0) {
        info.vector_width = 4 << at_place("ESPALIER_VECTOR_WIDTH", [&] {
                                return choose(width, {"4", "8", "16"});
                            });
    }
}

DeviceInfo describe(cl_platform_id platform, cl_device_id id) {
    const auto bytes = [&](cl_device_info name) {
        return static_cast<std::int64_t>(device_value<cl_ulong>(id, name));
    };
    const auto type = device_value<cl_device_type>(id, CL_DEVICE_TYPE);
    const auto native_width = device_value<cl_uint>(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
    DeviceInfo info{
        .id = id,
        .name = info_text(clGetDeviceInfo, id, CL_DEVICE_NAME),
        .platform = info_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME),
        .driver = info_text(clGetDeviceInfo, id, CL_DRIVER_VERSION),
        .type = (type & CL_DEVICE_TYPE_GPU) != 0   ? DeviceType::gpu
                : (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceType::cpu
                                                   : DeviceType::accelerator,
        .compute_units = device_value<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .memory_bytes = bytes(CL_DEVICE_GLOBAL_MEM_SIZE),
        .max_buffer_bytes = bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .local_bytes = bytes(CL_DEVICE_LOCAL_MEM_SIZE),
        .alignment_bytes = device_value<cl_uint>(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8,
        .vector_width = static_cast<int>(std::bit_floor(std::clamp<cl_uint>(native_width, 4, 16))),
    };
    info.shape = info.type == DeviceType::gpu ? KernelShape::wide : KernelShape::vector;
    apply_overrides(info);
    return info;
}

/// Asks a clGet...IDs function for its count, then its items. A failure is an empty list: that is
/// how drivers say that they have nothing.
template <class Item, class Query>
std::vector<Item> list_of(Query query) {
    cl_uint count = 0;
    if (query(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
    std::vector<Item> items(count);
    check_cl(query(count, items.data(), nullptr), "list itself");
    return items;
}

}  // namespace

void pin_pocl_threads() {
    cpu_set_t allowed;
    if (std::getenv("POCL_MAX_PTHREAD_COUNT") == nullptr &&
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
        CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_CONF)) {
        setenv("POCL_AFFINITY", "1", 0);
    }
}

std::vector<DeviceInfo> list_devices() {
    std::vector<DeviceInfo> devices;
    const auto platforms = list_of<cl_platform_id>(clGetPlatformIDs);
    for (cl_platform_id platform : platforms) {
        const auto ids =
            list_of<cl_device_id>([&](cl_uint size, cl_device_id* items, cl_uint* count) {
                return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, size, items, count);
            });
        for (cl_device_id id : ids) {
            devices.push_back(describe(platform, id));
            devices.back().index = static_cast<int>(devices.size() - 1);
        }
    }
    if (devices.empty()) {
        throw DeviceError(
            "no OpenCL device was found\n  {}",
            platforms.empty()
                ? "install your device's driver, or one for the CPU: apt install pocl-opencl-icd"
                : "a driver is installed but offers none; PoCL does that when it cannot write "
                  "its cache, so set POCL_CACHE_DIR to a folder that you may write to");
    }
    return devices;
}

DeviceInfo choose_device(const std::vector<DeviceInfo>& devices, std::string_view selector) {
    if (selector.empty()) return *std::ranges::min_element(devices, {}, &DeviceInfo::type);
    const bool is_index = selector.find_first_not_of("0123456789") == std::string_view::npos;
    std::string listing;
    for (const DeviceInfo& device : devices) {
        const std::string label = fmt::format("{} ({})", device.name, device.platform);
        if (is_index ? selector == std::to_string(device.index)
                     : lower_case(label).find(lower_case(selector)) != std::string::npos) {
            return device;
        }
        listing += fmt::format("\n  {}: {}", device.index, label);
    }
    throw DeviceError("no OpenCL device matches '{}'; give an index or part of a name:{}", selector,
                      listing);
}

}  // namespace espalier
