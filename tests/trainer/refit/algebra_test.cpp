// The products and sums that refitting runs on a device, against plain loops in double.
#include <gmock/gmock.h>

#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "trainer/refit/layer_fit.h"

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

/// Two groups of 5 filters, of which the last block of 4 is short. Over 256 blocks need two bytes.
const PlannedLayer two_groups{.outputs = 10, .filter_size = 36, .groups = 2, .inputs = 12};

/// With `ties`, the inputs are unrelated and all weights alike, so only their order decides.
LayerFit seeded_fit(Device& device, std::uint64_t seed, bool ties) {
    Random random(seed);
    const std::int64_t size = two_groups.filter_size;
    std::vector<float> weights(two_groups.weights(), 1);
    Mask mask(weights.size(), 1);
    Covariance covariance{1000,
                          {2, size, size},
                          {2, 5, size},
                          std::vector(10, 1.0),
                          std::vector(2 * size, 0.0),
                          std::vector(10, 0.0)};
    for (std::int64_t i = 0; i < 2 * size * size; ++i) {
        covariance.inputs.values[i] =
            std::pow(ties ? 0.0F : 0.6F, static_cast<float>(std::abs(i / size % size - i % size)));
    }
    for (std::size_t i = 0; i < weights.size(); ++i) {
        covariance.cross.values[i] = weights[i] = ties ? 1 : random.uniform(-1, 1);
        mask[i] = ties || random.below(10) > 0 ? 1 : 0;
    }
    std::vector<double> importance(10, 1);
    for (double& each : importance) each += ties ? 0 : random.uniform(0, 1);
    return {device, covariance,          weights,   importance, std::vector(10, 1.0),
            mask,   {1000, INFINITY, 3}, unobserved};
}

TEST_P(RefitAlgebra, AGpuChoosesTheZerosAndTheWeightsThatTheHostDoes) {
    if (!device.wide()) GTEST_SKIP() << "in the vector shape the host takes the steps";
    std::uint64_t seed = 0;
    for (const Pattern& pattern : {Pattern(Pattern::unstructured), block4_pattern,
                                   Pattern::in_blocks(2, 8), parse_pattern("2:4")}) {
        for (const Scope scope : {Scope::layer, Scope::channel}) {
            // Under what is pruned already; usual; and more than may go.
            for (const auto& [share, search, ties] : {std::tuple{0.02, Search::rough, false},
                                                      {0.5, Search::rising, false},
                                                      {0.47, Search::rough, true},
                                                      {0.999, Search::rough, false}}) {
                SCOPED_TRACE(fmt::format("{}, seed {}", name_of(pattern), ++seed));
                // A simulator has time for one short search with each pattern.
                if (is_simulated(device.info()) && seed % 8 != 3 + seed / 8 % 2 * 4) continue;
                std::vector<Mask> masks;
                std::vector<Tensor> weights;
                for (const KernelShape shape : {KernelShape::vector, KernelShape::wide}) {
                    LayerFit fit = seeded_fit(test_device(shape), seed, ties);
                    Projection projection(two_groups, pattern, scope, fit.mask());
                    fit.prune(projection, share, search);
                    fit.settle();
                    masks.push_back(fit.mask());
                    weights.push_back({{two_groups.weights()}, fit.weights()});
                }
                EXPECT_EQ(masks[1], masks[0]);
                EXPECT_TRUE(close_to(weights[1], weights[0], 1e-4));
            }
        }
    }
}

TEST(Inverse, IsOfTheShiftedMatrixOrNothing) {
    Stack square(1, 2, 2);
    square.values = {1, 2, 2, 1};
    EXPECT_FALSE(inverse(square, 0.5F));
    EXPECT_THAT(inverse(square, 2).value_or(Stack{}).values,
                ::testing::Pointwise(::testing::FloatNear(1e-6F), {0.6F, -0.4F, -0.4F, 0.6F}));
}

}  // namespace
}  // namespace espalier
