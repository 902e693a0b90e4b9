// What a device is and can do: all that planning may know of it.
#pragma once

#include <cstdint>
#include <string>

#include "base/names.h"

namespace espalier {

/// In order of preference.
enum class DeviceType { gpu, accelerator, cpu };
inline constexpr Names<DeviceType, 3> device_type_names{{"gpu", "accelerator", "cpu"}};

/// `vector`: few work-items, each with wide vectors and a tile in registers, for CPUs and DSPs.
/// `wide`: a work-item for each element, for GPUs.
enum class KernelShape { vector, wide };
inline constexpr Names<KernelShape, 2> kernel_shape_names{{"vector", "wide"}};

/// The `platform` of the native engine's device, whose `driver` is its instruction set.
inline constexpr std::string_view native_platform = "native";
inline constexpr int most_threads = 256;

/// Plain data, so that a board can report it and a test can change it.
struct DeviceInfo {
    /// Among OpenCL's devices; -1 for the native engine's.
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
    /// 64-bit integers, which a small device may lack.
    bool has_long = true;
    /// A slice of a buffer starts at a multiple of this.
    std::int64_t alignment_bytes = 0;
    /// From the type, unless ESPALIER_KERNELS says otherwise.
    KernelShape shape = KernelShape::vector;
    /// Floats a vector in the vector shape: 4, 8 or 16. ESPALIER_VECTOR_WIDTH overrides the
    /// device's.
    int vector_width = 4;
    /// How many such vectors its registers hold.
    int vector_registers = 16;

    bool wide() const { return shape == KernelShape::wide; }
    /// Floats that a work-item handles at once.
    int lanes() const { return wide() ? 1 : vector_width; }
};

inline bool is_native(const DeviceInfo& device) {
    return device.platform == native_platform;
}

/// Such a device gives way to the native engine, unless it is asked for.
inline bool is_cpu_with_driver(const DeviceInfo& device) {
    return !is_native(device) && device.type == DeviceType::cpu && !device.wide();
}

/// To the size that the environment variable gives, if that is less.
void lower_by_environment(const char* name, std::int64_t& limit);

/// "vector, 16 floats", "wide" or "avx2, 4 threads".
std::string describe_kernels(const DeviceInfo& device);

/// Whether its times say nothing about any hardware.
bool is_simulated(const DeviceInfo& device);

/// "NAME (PLATFORM)".
std::string label_of(const DeviceInfo& device);

/// Whether `selector` is the device's index or type, or part of its name or its platform's.
bool matches(const DeviceInfo& device, std::string_view selector);

}  // namespace espalier
