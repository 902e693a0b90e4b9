// The products and sums that refitting runs on a device, against plain loops in double.
#include <gmock/gmock.h>

#include "tests/support/devices.h"
#include "trainer/refit/covariance.h"

namespace espalier {
namespace {

class RefitAlgebra : public InBothShapes {
protected:
    Stack noise(std::int64_t count, std::int64_t rows, std::int64_t columns, float mean = 0) {
        Stack stack(count, rows, columns);
        for (float& value : stack.values) value = mean + random.uniform(-1, 1);
        return stack;
    }
};

TEST_P(RefitAlgebra, MultipliesMatricesOfAwkwardSizes) {
    for (const auto [count, rows, size] :
         {std::array{1, 1, 1}, {3, 5, 9}, {1, 49, 47}, {2, 13, 131}}) {
        const Stack square = noise(count, size, size);
        Multiplier multiplier(device, square, rows);
        Stack product;
        for (int turn = 0; turn < 2; ++turn) {
            const Stack left = noise(count, rows, size);
            multiplier.multiply(left, product);
            for (std::int64_t i = 0; i < std::ssize(product.values); ++i) {
                double sum = 0;
                for (std::int64_t k = 0; k < size; ++k)
                    sum += left.row(0, i / size)[k] * square.row(i / size / rows, k)[i % size];
                ASSERT_NEAR(product.values[i], sum, 1e-4) << size;
            }
        }
    }
}

TEST_P(RefitAlgebra, CovariancesAreExactBesideALargeMean) {
    constexpr std::int64_t patches = 700;
    constexpr std::int64_t groups = 2;
    constexpr std::int64_t filters = 3;
    constexpr std::int64_t size = 50;
    const Stack x = noise(patches, groups, size, 1000);
    const Stack y = noise(patches, groups, filters, -50);
    CovarianceSums sums(device, groups, filters, size, true);
    for (std::int64_t i = 0; i < patches; ++i)
        sums.add({x.row(i, 0), groups * size}, {y.row(i, 0), groups * filters});
    const Covariance found = sums.finish();

    const auto covariance = [](const Stack& a, std::int64_t i, const Stack& b, std::int64_t j) {
        std::array<double, 3> totals{};
        for (std::int64_t patch = 0; patch < patches; ++patch) {
            const double left = a.row(patch, 0)[i];
            const double right = b.row(patch, 0)[j];
            totals = {totals[0] + left, totals[1] + right, totals[2] + left * right};
        }
        return (totals[2] - totals[0] * totals[1] / patches) / patches;
    };
    for (std::int64_t j = 0; j < groups * size; ++j) {
        const std::int64_t group = j / size;
        for (std::int64_t i = 0; i < size; ++i)
            ASSERT_NEAR(found.inputs.row(group, i)[j % size], covariance(x, group * size + i, x, j),
                        1e-5);
        for (std::int64_t i = 0; i < filters; ++i)
            ASSERT_NEAR(found.cross.row(group, i)[j % size],
                        covariance(y, group * filters + i, x, j), 1e-5);
        EXPECT_NEAR(found.input_means[j], 1000, 0.1);
    }
    EXPECT_NEAR(found.variances[4], covariance(y, 4, y, 4), 1e-5);
}

RUN_IN_BOTH_SHAPES(RefitAlgebra);

TEST(Inverse, IsOfTheShiftedMatrixOrNothing) {
    Stack square(1, 2, 2);
    square.values = {1, 2, 2, 1};
    EXPECT_FALSE(inverse(square, 0.5F));
    EXPECT_THAT(inverse(square, 2).value_or(Stack{}).values,
                ::testing::Pointwise(::testing::FloatNear(1e-6F), {0.6F, -0.4F, -0.4F, 0.6F}));
}

}  // namespace
}  // namespace espalier
