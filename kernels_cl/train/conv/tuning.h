// What measurement on one device has chosen for training.
#pragma once

#include <map>

#include "base/names.h"
#include "engine/conv/conv_shape.h"
#include "engine/device/device_info.h"
#include "kernels_cl/train/conv/pass.h"

namespace espalier {

/// `fused`: one kernel of ours, which also adds the bias and applies the ReLU. `library`: the input
/// as a matrix, CLBlast's GEMM, and then a kernel for those two.
enum class ConvMethod { fused, library };
inline constexpr Names<ConvMethod, 2> conv_method_names{{"fused", "library"}};

/// CLBlast's tuning, by its names for kernels and their parameters.
using GemmParameters = std::map<std::string, std::map<std::string, std::int64_t>>;

struct GemmTuning {
    GemmParameters parameters;
    /// Geometric means, over a square product and two in the shapes of layers.
    double gflops_before = 0;
    double gflops = 0;
    std::int64_t trials = 0;
};

/// Checkpoints store this text, so it never changes. It leaves out the count of cores, since a run
/// resumes exactly on any number.
std::string training_device_name(const DeviceInfo& device);

struct TrainingTuning {
    /// From `training_device_name`.
    std::string device;
    /// Empty for CLBlast's own.
    GemmParameters gemm;
    /// By `work_name`.
    std::map<std::string, ConvMethod> methods;

    bool empty() const { return gemm.empty() && methods.empty(); }
    bool is_for(const DeviceInfo& info) const { return device == training_device_name(info); }

    bool operator==(const TrainingTuning&) const = default;
};

/// All of a pass that its speed depends on. Checkpoints store this text, so it never changes.
std::string work_name(const ConvShape& shape, Pass pass);

}  // namespace espalier
