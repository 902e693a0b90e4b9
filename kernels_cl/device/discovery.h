// Finds the OpenCL devices, and chooses one.
#pragma once

#include <string_view>
#include <vector>

#include "engine/device/device_info.h"
#include "kernels_cl/device/opencl.h"

namespace espalier {

/// Asks PoCL to keep each thread on one core, where its caches stay warm. PoCL takes cores 0, 1,
/// ... whatever else runs there, so this does nothing unless it is to use them all. It sets an
/// environment variable, so it is for `main` to call, before any thread starts.
void pin_pocl_threads();

/// Throws NoOpenCl, with what to install, if there are none.
std::vector<DeviceInfo> list_devices();

/// `selector` is an index, a type or part of a name. If it is empty, a GPU or accelerator wins over
/// a CPU. Throws DeviceError if nothing matches.
DeviceInfo choose_device(const std::vector<DeviceInfo>& devices, std::string_view selector = {});

/// The driver's side of a device.
struct OpenClDevice {
    cl_device_id id = nullptr;
    /// Its compiler stops at OpenCL C 1.1, as on older DSPs, or ESPALIER_OPENCL_C says so.
    bool opencl_c_1_1 = false;
    /// It computes in halves, rounds them to the nearest, and keeps their denormals.
    bool has_halves = false;
    /// It is NVIDIA's, and has their instruction for four products of bytes.
    bool has_dp4a = false;
    /// It is TI's C66x, and has theirs.
    bool has_dotpsu4 = false;
    bool has_nvidia_options = false;
};

/// `device` is one that `list_devices` gave.
OpenClDevice find_opencl_device(const DeviceInfo& device);

}  // namespace espalier
