#include "kernels_cl/train/conv/gemm_tuner.h"

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

TEST(GemmTuner, LeavesInForceParametersThatMultiplyAwkwardSizesRightly) {
    Device& device = test_device(KernelShape::vector);
    std::int64_t trials = 0;
    const GemmTuning tuning = tune_gemm(device, 60, [&](const GemmTuning&) { ++trials; });
    EXPECT_EQ(tuning.trials, trials);
    EXPECT_TRUE(is_usable(tuning.parameters));
    EXPECT_EQ(gemm_parameters(device), tuning.parameters);

    constexpr std::int64_t rows = 67, depth = 131, columns = 97;
    Random random(1);
    const Tensor left = noise({rows, depth}, random);
    const Tensor right = noise({depth, columns}, random);
    Tensor expected = filled({rows, columns}, 0);
    for (std::int64_t i = 0; i < rows * columns; ++i) {
        for (std::int64_t k = 0; k < depth; ++k)
            expected.values[i] +=
                left.values[i / columns * depth + k] * right.values[k * columns + i % columns];
    }
    const Buffer product = device.allocate(rows * columns);
    gemm(device, 1, {device.upload(left.values), rows, depth},
         {device.upload(right.values), depth, columns}, product)
        .enqueue();
    EXPECT_TRUE(close_to({expected.shape, device.read(product)}, expected));
}

}  // namespace
}  // namespace espalier
