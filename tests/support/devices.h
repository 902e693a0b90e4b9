// The device under test, in both kernel shapes.
#pragma once

#include <gtest/gtest.h>

#include "base/random.h"
#include "kernels_cl/opencl_engine.h"

namespace espalier {

/// Opened once a process, so that tests share its programs. It is never closed: the driver's own
/// statics may be gone by the time that ours are destroyed.
inline Device& test_device(KernelShape shape) {
    static auto& devices = *new std::map<KernelShape, OpenClEngine>;
    DeviceInfo info = choose_device(list_devices());
    info.shape = shape;
    return devices.try_emplace(shape, info).first->second;
}

class InBothShapes : public ::testing::TestWithParam<KernelShape> {
protected:
    Device& device = test_device(GetParam());
    Random random{7};
};

#define RUN_IN_BOTH_SHAPES(Suite)                                           \
    INSTANTIATE_TEST_SUITE_P(                                               \
        , Suite, ::testing::Values(KernelShape::vector, KernelShape::wide), \
        [](const auto& shape) { return std::string(kernel_shape_names.of(shape.param)); })

}  // namespace espalier
