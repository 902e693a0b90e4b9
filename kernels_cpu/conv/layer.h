// What the launches of all convolutions have in common.
#pragma once

#include "kernels_cpu/device/arguments.h"
#include "kernels_cpu/device/cpu.h"

namespace espalier {

simd::Finish finish_of(const Epilogue& epilogue);

/// `x` is the call's, or its unfolding.
simd::Layer layer_of(const ConvCall& call, const Buffer& x);

/// All that the layer points into.
std::vector<Buffer> buffers_of(const ConvCall& call, const Buffer& x);

/// See `Cpu::now`.
simd::Layer layer_now(const Cpu& cpu, simd::Layer layer);

/// The work of a launch, for a job that has a `layer`.
template <class Job>
auto items_of(const Cpu& cpu, void (*kernel)(const Job&, simd::Index, float*), const Job& job) {
    return [=, &cpu](std::int64_t item, float* scratch) {
        Job current = job;
        current.layer = layer_now(cpu, job.layer);
        kernel(current, narrow(item), scratch);
    };
}

}  // namespace espalier
