#include "kernels_cl/device/discovery.h"

#include <CL/cl_ext.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "engine/conv/wide_schedule.h"
#include "kernels_cl/device/pocl_cache.h"

namespace espalier {
namespace {

template <class Value>
Value device_value(cl_device_id device, cl_device_info name) {
    Value value{};
    check_cl(opencl().clGetDeviceInfo(device, name, sizeof value, &value, nullptr),
             "describe itself");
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

void given(const char* name, const auto& apply) {
    if (const std::string value = environment(name); !value.empty())
        at_place(name, [&] { apply(value); });
}

void apply_overrides(DeviceInfo& info) {
    given("ESPALIER_KERNELS",
          [&](const std::string& value) { info.shape = kernel_shape_names.parse(value); });
    given("ESPALIER_VECTOR_WIDTH", [&](const std::string& value) {
        info.vector_width = 4 << choose(value, {"4", "8", "16"});
    });
    lower_by_environment("ESPALIER_WORK_GROUP", info.max_work_group);
    lower_by_environment("ESPALIER_LOCAL_MEMORY", info.local_bytes);
    lower_by_environment("ESPALIER_MEMORY", info.memory_bytes);
    info.max_buffer_bytes = std::min(info.max_buffer_bytes, info.memory_bytes);
}

DeviceInfo describe(cl_device_id id) {
    cl_platform_id platform = nullptr;
    check_cl(opencl().clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
                                      nullptr),
             "describe itself");
    const auto bytes = [&](cl_device_info name) {
        return static_cast<std::int64_t>(device_value<cl_ulong>(id, name));
    };
    const auto type = device_value<cl_device_type>(id, CL_DEVICE_TYPE);
    const auto native_width = device_value<cl_uint>(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
    DeviceInfo info{
        .name = info_text(opencl().clGetDeviceInfo, id, CL_DEVICE_NAME),
        .platform = info_text(opencl().clGetPlatformInfo, platform, CL_PLATFORM_NAME),
        .driver = info_text(opencl().clGetDeviceInfo, id, CL_DRIVER_VERSION),
        .type = (type & CL_DEVICE_TYPE_GPU) != 0   ? DeviceType::gpu
                : (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceType::cpu
                                                   : DeviceType::accelerator,
        .compute_units = device_value<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .memory_bytes = bytes(CL_DEVICE_GLOBAL_MEM_SIZE),
        .max_buffer_bytes = bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .local_bytes = bytes(CL_DEVICE_LOCAL_MEM_SIZE),
        .max_work_group =
            static_cast<std::int64_t>(device_value<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
        .has_long =
            info_text(opencl().clGetDeviceInfo, id, CL_DEVICE_PROFILE) == "FULL_PROFILE" ||
            info_text(opencl().clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS).find("cles_khr_int64") !=
                std::string::npos,
        .alignment_bytes = device_value<cl_uint>(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8,
        .vector_width = static_cast<int>(std::bit_floor(std::clamp<cl_uint>(native_width, 4, 16))),
    };
    // A Mali gives only "3.0" as its driver's version, and the build in its own.
    if (family_of(info) == GpuFamily::mali)
        info.driver = info_text(opencl().clGetDeviceInfo, id, CL_DEVICE_VERSION);
    // NVIDIA's driver keeps a few bytes of local memory from each kernel, and pads them.
    if (info.platform.starts_with("NVIDIA")) info.local_bytes -= 256;
    info.shape = info.type == DeviceType::gpu ? KernelShape::wide : KernelShape::vector;
    apply_overrides(info);
    // OpenCL does not tell. Vectors of 16 floats come with 32 registers; narrower ones may not.
    info.vector_registers = info.vector_width == 16 ? 32 : 16;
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

/// In the order of their indices. The caller has locked the driver.
std::vector<cl_device_id> device_ids() {
    give_pocl_a_cache();
    std::vector<cl_device_id> all;
    const auto platforms = list_of<cl_platform_id>(opencl().clGetPlatformIDs);
    for (cl_platform_id platform : platforms) {
        const auto ids =
            list_of<cl_device_id>([&](cl_uint size, cl_device_id* items, cl_uint* count) {
                return opencl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, size, items, count);
            });
        all.insert(all.end(), ids.begin(), ids.end());
    }
    if (all.empty()) {
        throw NoOpenCl(
            "no OpenCL device was found\n  {}",
            platforms.empty()
                ? "install your device's driver, or one for the CPU: apt install pocl-opencl-icd"
                : fmt::format(
                      "a driver is installed but offers none; PoCL does that when it cannot "
                      "write its cache, so set {} to a folder that you may write to",
                      environment("POCL_CACHE_DIR").empty() ? "ESPALIER_CACHE" : "POCL_CACHE_DIR"));
    }
    return all;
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
    const auto lock = lock_driver();
    std::vector<DeviceInfo> devices;
    for (cl_device_id id : device_ids()) {
        devices.push_back(describe(id));
        devices.back().index = static_cast<int>(devices.size() - 1);
    }
    return devices;
}

DeviceInfo choose_device(const std::vector<DeviceInfo>& devices, std::string_view selector) {
    if (selector.empty()) return *std::ranges::min_element(devices, {}, &DeviceInfo::type);
    std::string listing;
    for (const DeviceInfo& device : devices) {
        if (matches(device, selector)) return device;
        listing += fmt::format("\n  {}: {}", device.index, label_of(device));
    }
    throw DeviceError(
        "no OpenCL device matches '{}'; give --device an index, a type or part of a name:{}",
        selector, listing);
}

OpenClDevice find_opencl_device(const DeviceInfo& device) {
    const auto lock = lock_driver();
    OpenClDevice found{device_ids().at(device.index)};
    found.opencl_c_1_1 = info_text(opencl().clGetDeviceInfo, found.id, CL_DEVICE_OPENCL_C_VERSION)
                             .starts_with("OpenCL C 1.1");
    const std::string extensions =
        info_text(opencl().clGetDeviceInfo, found.id, CL_DEVICE_EXTENSIONS) + ' ';
    constexpr cl_device_fp_config exact = CL_FP_DENORM | CL_FP_ROUND_TO_NEAREST;
    found.has_halves =
        extensions.find("cl_khr_fp16 ") != std::string::npos &&
        (device_value<cl_device_fp_config>(found.id, CL_DEVICE_HALF_FP_CONFIG) & exact) == exact;
    found.has_dp4a = extensions.find("cl_nv_device_attribute_query ") != std::string::npos &&
                     device_value<cl_uint>(found.id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 7;
    found.has_nvidia_options = extensions.find("cl_nv_compiler_options ") != std::string::npos;
    found.has_dotpsu4 = device.name == "TI Multicore C66 DSP";
    given("ESPALIER_OPENCL_C", [&](const std::string& value) {
        found.opencl_c_1_1 |= choose(value, {"1.1", "1.2"}) == 0;
    });
    return found;
}

}  // namespace espalier
