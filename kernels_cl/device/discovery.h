// Finds the OpenCL devices, and chooses one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/names.h"
#include "kernels_cl/device/opencl.h"

namespace espalier {

/// In order of preference.
enum class DeviceType { gpu, accelerator, cpu };
inline constexpr Names<DeviceType, 3> device_type_names{{"gpu", "accelerator", "cpu"}};

/// `vector`: few work-items, each with wide vectors and a tile in registers, for CPUs and DSPs.
/// `wide`: a work-item for each element, for GPUs.
enum class KernelShape { vector, wide };
inline constexpr Names<KernelShape, 2> kernel_shape_names{{"vector", "wide"}};

struct DeviceInfo {
    cl_device_id id = nullptr;
    int index = 0;
    std::string name;
    std::string platform;
    std::string driver;
    DeviceType type = DeviceType::cpu;
    std::int64_t compute_units = 1;
    std::int64_t memory_bytes = 0;
    std::int64_t max_buffer_bytes = 0;
    std::int64_t local_bytes = 0;
    std::int64_t max_work_group = 0;
    /// Its compiler stops at OpenCL C 1.1, as on older DSPs.
    bool opencl_c_1_1 = false;
    /// 64-bit integers, which the embedded profile may leave out.
    bool has_long = true;
    /// A slice of a buffer starts at a multiple of this.
    std::int64_t alignment_bytes = 0;
    /// From the type, unless ESPALIER_KERNELS says otherwise.
    KernelShape shape = KernelShape::vector;
    /// Floats a vector in the vector shape: 4, 8 or 16. ESPALIER_VECTOR_WIDTH overrides the
    /// device's.
    int vector_width = 4;
};

/// "vector, 16 floats" or "wide".
std::string describe_kernels(const DeviceInfo& device);

/// Whether its times say nothing about any hardware.
bool is_simulated(const DeviceInfo& device);

/// Whether `selector` is the device's index or type, or part of its name or its platform's.
bool matches(const DeviceInfo& device, std::string_view selector);

/// Asks PoCL to keep each thread on one core, where its caches stay warm. PoCL takes cores 0, 1,
/// ... whatever else runs there, so this does nothing unless it is to use them all. It sets an
/// environment variable, so it is for `main` to call, before any thread starts.
void pin_pocl_threads();

/// Throws NoOpenCl, with what to install, if there are none.
std::vector<DeviceInfo> list_devices();

/// `selector` is an index, a type or part of a name. If it is empty, a GPU or accelerator wins over
/// a CPU. Throws DeviceError if nothing matches.
DeviceInfo choose_device(const std::vector<DeviceInfo>& devices, std::string_view selector = {});

}  // namespace espalier
