// Each median kernel by itself, against a stable sort; and the soft median against its definition.
#include "kernels_cl/pool/median.h"

#include <numeric>

#include "graph/reference/reference.h"
#include "kernels_cl/train/pools.h"
#include "tests/kernels_cl/harness.h"

namespace espalier {
namespace {

using Sources = std::vector<std::int64_t>;

/// Calls `visit` with each output's index, its window's values, and where in `x` they are (negative
/// for padding).
void for_each_window(const MedianPool& op, const Tensor& x, const auto& visit) {
    const auto axes = place_window(op.window, x.shape);
    std::int64_t positions = 1;
    for (const WindowAxis& axis : axes) positions *= axis.output;
    for (std::int64_t i = 0; i < x.shape[0] * x.shape[1] * positions; ++i) {
        Sources sources = window_sources(axes, i % positions, op.border);
        std::vector<float> seen;
        for (std::int64_t& source : sources) {
            if (source >= 0) source += i / positions * plane_size(x.shape);
            seen.push_back(source < 0 ? 0 : x.values[source]);
        }
        visit(i, seen, sources);
    }
}

/// The taps that share the gradient.
Sources sharers(const std::vector<float>& seen, Ties ties) {
    Sources taps(seen.size());
    std::iota(taps.begin(), taps.end(), 0);
    const auto is_number = [&](std::int64_t tap) { return !std::isnan(seen[tap]); };
    if (!std::ranges::all_of(taps, is_number)) {
        std::erase_if(taps, is_number);
        return ties == Ties::pick ? Sources{taps[0]} : taps;
    }
    std::ranges::stable_sort(taps, {}, [&](std::int64_t tap) { return seen[tap]; });
    const std::int64_t middle = taps[(taps.size() - 1) / 2];
    std::erase_if(taps, [&](std::int64_t tap) { return seen[tap] != seen[middle]; });
    return ties == Ties::pick ? Sources{middle} : taps;
}

Tensor hard_gradient(const MedianPool& op, const Tensor& x, const Tensor& dy) {
    Tensor dx = filled(x.shape, 0);
    for_each_window(op, x, [&](std::int64_t i, const auto& seen, const Sources& sources) {
        const Sources taps = sharers(seen, op.ties);
        for (const std::int64_t tap : taps) {
            if (sources[tap] >= 0)
                dx.values[sources[tap]] += dy.values[i] / static_cast<float>(taps.size());
        }
    });
    return dx;
}

/// By bisection, with the sigmoids' tails kept apart from their ones.
double soft_median_of(const std::vector<float>& seen, double softness) {
    double low = std::ranges::min(seen);
    double high = std::ranges::max(seen);
    for (int step = 0; step < 44; ++step) {
        const double middle = (low + high) / 2;
        double halves = 0;
        double tails = 0;
        for (const float value : seen) {
            const double side = middle > value ? 1 : -1;
            halves += side / 2;
            tails -= side / (1 + std::exp(std::abs(middle - value) / softness));
        }
        (halves + tails > 0 ? high : low) = middle;
    }
    return low;
}

class Medians : public InBothShapes {
protected:
    /// In turn: all different, heavy ties, special values, a few NaNs, and one value.
    Tensor image(const Shape& shape, int kind) {
        const std::vector<std::vector<float>> choices{
            {},
            {-1.0F, -0.0F, 0.0F, 2.0F},
            {-INFINITY, INFINITY, -1e-40F, 2e-40F, 3e-40F, 0.0F, -0.0F, -3e38F, 3.0F},
            {},
            {-7.5F}};
        const std::vector<float>& values = choices[kind % 5];
        Tensor x = noise(shape, random);
        for (float& value : x.values)
            value = values.empty() ? value : values[random.below(std::ssize(values))];
        if (kind % 5 == 3) {
            for (const float nan : {NAN, -NAN, NAN})
                x.values[random.below(std::ssize(x.values))] = nan;
        }
        return x;
    }

    void check(MedianMethod method, const MedianPool& op, const Tensor& x) {
        check(plan_median(device, pool_shape(op, x.shape).planes, method).value(), op, x);
    }

    void check(const MedianPlan& plan, const MedianPool& op, const Tensor& x) {
        SCOPED_TRACE(fmt::format("{} by {} with {} and {}, {}, {}, on {}",
                                 format_shape(op.window.kernel), format_shape(op.window.stride),
                                 format_shape(op.window.pad_begin), format_shape(op.window.pad_end),
                                 border_names.of(op.border), ties_names.of(op.ties),
                                 format_shape(x.shape)));
        const PoolShape shape = pool_shape(op, x.shape);
        const Tensor expected = run_reference(op, {&x});
        const Tensor dy = noise(expected.shape, random);
        const GuardedActivation input(device, x);
        const GuardedActivation gradient(device, dy);
        const Guarded y(device, dy.shape);
        const Guarded trace(device, dy.shape);
        const Guarded dx(device, x.shape);
        median_pool(device, shape, plan, input, y, trace).enqueue();
        EXPECT_TRUE(close_to(y.activation(), expected, 0));
        pool_gradient(device, shape, input, y, trace, gradient, dx).enqueue();
        // Under `pick` both add in the order of the outputs, and so agree to the bit.
        EXPECT_TRUE(
            close_to(dx.activation(), hard_gradient(op, x, dy), op.ties == Ties::pick ? 0 : 1e-5));
    }

    /// Windows, padding and inputs of random sizes. The rest is fixed, since it is compiled in.
    void check_random_windows(MedianMethod method, Border border, const Shape& stride,
                              const Shape& dilation = {1, 1}) {
        for (int kind = 0; kind < 5; ++kind) {
            MedianPool op{{{}, stride, dilation}, border};
            Shape input{1 + random.below(2), 1};
            for (const std::int64_t gap : dilation) {
                const std::int64_t kernel = 1 + random.below(9);
                const std::int64_t before = random.below(kernel);
                const std::int64_t after = random.below(kernel);
                // Often the window is larger than the image.
                const std::int64_t least =
                    std::max((kernel - 1) * gap + 1 - before - after,
                             border == Border::reflect ? 1 + std::max(before, after) : 1);
                const std::int64_t side = least + random.below(input.size() == 2 ? 8 : 24);
                op.window.kernel.push_back(kernel);
                op.window.pad_begin.push_back(before);
                op.window.pad_end.push_back(after);
                input.push_back(side);
            }
            check(method, op, image(input, kind));
        }
    }

    /// Returns the soft medians, and the gradient of their dot product with `dy`.
    std::pair<Tensor, Tensor> soften(const MedianPool& op, float softness, const Tensor& x,
                                     const Tensor& dy) {
        const PoolShape shape = pool_shape(op, x.shape);
        const Softness now{4 * softness, device.upload(std::vector{0.25F})};
        const GuardedActivation input(device, x);
        const GuardedActivation gradient(device, dy);
        const Guarded hard(device, dy.shape);
        const Guarded y(device, dy.shape);
        const Guarded trace(device, dy.shape);
        const Guarded dx(device, x.shape);
        soft_median(device, shape, now, input, hard, y, trace).enqueue();
        soft_median_gradient(device, shape, now, input, y, trace, gradient, dx).enqueue();
        return {y.activation(), dx.activation()};
    }

    void check_soft(const MedianPool& op, const Shape& input, float softness) {
        SCOPED_TRACE(fmt::format("{} at {}", format_shape(op.window.kernel), softness));
        const Tensor x = noise(input, random);
        const Tensor dy = noise(run_reference(op, {&x}).shape, random);
        Tensor expected = dy;
        const auto loss = [&](const Tensor& at) {
            double sum = 0;
            for_each_window(op, at, [&](std::int64_t i, const auto& seen, const Sources&) {
                const double median = soft_median_of(seen, softness);
                expected.values[i] = static_cast<float>(median);
                sum += median * dy.values[i];
            });
            return sum;
        };
        loss(x);
        const auto [y, dx] = soften(op, softness, x, dy);
        // The inputs reach 1, however near to 0 their medians are.
        EXPECT_THAT(y.values, ::testing::Pointwise(::testing::FloatNear(1e-6F), expected.values));
        EXPECT_TRUE(passes_numerical_check(dx, x, 0x1p-12F, loss));
    }
};
RUN_IN_BOTH_SHAPES(Medians);

TEST_P(Medians, NetworksAreExactAtEveryTileHeight) {
    for (const MedianPool& op :
         {MedianPool{uniform_window(2, 5, 1, 2), Border::zero},
          MedianPool{{{7, 2}, {2, 1}, {1, 1}, {3, 1}, {3, 0}}, Border::reflect},
          MedianPool{{{4, 3}, {3, 2}, {1, 1}, {2, 1}, {1, 1}}}}) {
        for (int kind = 0; kind < 5; ++kind)
            check(MedianMethod::network, op, image({1, 2, 4 + 2 * kind, 3 + 9 * kind}, kind));
    }
}

TEST_P(Medians, RanksAreExactOnRandomWindows) {
    check_random_windows(MedianMethod::ranks, Border::replicate, {1, 1});
    check_random_windows(MedianMethod::ranks, Border::reflect, {2, 3});
    check_random_windows(MedianMethod::ranks, Border::zero, {1, 2});
}

TEST_P(Medians, RanksAreExactAcrossTilesAndGroupsOfBuckets) {
    const MedianPool op{uniform_window(2, 9, 1, 4)};
    const Shape input{1, 1, 27, 70};
    DeviceInfo small = device.info();
    small.compute_units = 2;  // More would get tiles of one group each.
    const MedianPlan plan = plan_median(OpenClEngine(small, Rehearsal{}),
                                        pool_shape(op, input).planes, MedianMethod::ranks)
                                .value();
    const shared::Tiling& tiling = plan.tiling;
    EXPECT_GT((tiling.height + 8) * (tiling.width + 8), 8 * 64);
    EXPECT_LT(tiling.height * tiling.width, plane_size(input));
    for (const int kind : {0, 3, 4}) check(plan, op, image(input, kind));
    check(MedianMethod::ranks, MedianPool{uniform_window(2, 33, 1, 16)}, image({1, 1, 11, 18}, 1));
}

TEST_P(Medians, BisectionIsExactOnRandomWindows) {
    check_random_windows(MedianMethod::bisection, Border::replicate, {3, 4}, {2, 1});
    check_random_windows(MedianMethod::bisection, Border::reflect, {4, 5}, {1, 3});
}

TEST_P(Medians, LargeWindowsSpreadAmongTheirEquals) {
    const MedianPool op{{{6, 15}, {2, 3}, {1, 1}, {4, 7}, {3, 7}}, Border::reflect, Ties::spread};
    for (const MedianMethod method : {MedianMethod::ranks, MedianMethod::bisection}) {
        for (const int kind : {1, 3, 4}) check(method, op, image({1, 1, 5, 19}, kind));
    }
}

TEST_P(Medians, PlanFollowsTheOverlapAndKeepsToItsMemory) {
    const auto plan = [&](const auto& op) {
        return plan_median(device, pool_shape(op, {8, 3, 1024, 1024}).planes);
    };
    EXPECT_EQ(plan(MedianPool{uniform_window(2, 5, 1, 2)}).method, MedianMethod::network);
    EXPECT_EQ(plan(MedianPool{uniform_window(2, 15, 1, 7, 2)}).method, MedianMethod::bisection);
    DeviceInfo embedded = device.info();
    embedded.has_long = false;
    EXPECT_EQ(plan_median(OpenClEngine(embedded),
                          pool_shape(MedianPool{uniform_window(2, 15)}, {1, 1, 99, 99}).planes)
                  .method,
              MedianMethod::bisection);
    EXPECT_EQ(plan(GlobalMedianPool{}).method, MedianMethod::bisection);
    for (const std::int64_t side : {15, 127, 255}) {
        const MedianPlan large = plan(MedianPool{uniform_window(2, side, 1, side / 2)});
        EXPECT_EQ(large.method, MedianMethod::ranks);
        EXPECT_LE(large.scratch * float_bytes, 48'000'000);
    }
}

TEST_P(Medians, SoftMedianMeetsItsDefinitionAndItsGradientTheNumericalOne) {
    for (const float softness : {0.02F, 0.5F, 1e4F}) {
        check_soft(MedianPool{uniform_window(2, 3, 2, 1)}, {1, 2, 5, 37}, softness);
        check_soft(MedianPool{uniform_window(3, 2, 1, 1), Border::reflect}, {1, 1, 2, 3, 4},
                   softness);
    }
    check_soft(MedianPool{uniform_window(1, 90, 3, 30), Border::zero}, {1, 1, 61}, 0.1F);
}

TEST_P(Medians, SoftMedianTendsToTheHardOneOnOddWindows) {
    const MedianPool op{uniform_window(2, 3, 2, 1)};
    const Tensor x = noise({1, 2, 5, 37}, random);
    const Tensor hard = run_reference(op, {&x});
    const Tensor dy = noise(hard.shape, random);
    for (const float softness : {1e-1F, 1e-3F, 1e-5F}) {
        const Tensor y = soften(op, softness, x, dy).first;
        for (std::size_t i = 0; i < y.values.size(); ++i)
            ASSERT_NEAR(y.values[i], hard.values[i], softness * std::log(9.0));
    }
    const auto [y, dx] = soften(op, 1e-12F, x, dy);
    EXPECT_TRUE(close_to(y, hard, 0));
    EXPECT_TRUE(close_to(dx, hard_gradient({op.window, op.border, Ties::spread}, x, dy)));
}

TEST_P(Medians, SoftMedianTendsToTheMean) {
    const Tensor x{{1, 1, 2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 100}};
    const auto [y, dx] =
        soften(MedianPool{uniform_window(3, 2)}, 1e11F, x, filled({1, 1, 1, 1, 1}, 8));
    EXPECT_NEAR(y.values[0], 16, 1e-4);
    EXPECT_TRUE(close_to(dx, filled(x.shape, 1)));
}

TEST_P(Medians, SoftMedianOfAnEvenWindowSitsBetweenMiddleValuesHoweverFarApart) {
    const Tensor x{{1, 1, 2, 2, 2}, {-900, 700, -100, 300, -INFINITY, 500, -800, INFINITY}};
    const auto [y, dx] =
        soften(MedianPool{uniform_window(3, 2)}, 0.125F, x, filled({1, 1, 1, 1, 1}, 2));
    EXPECT_THAT(y.values, ElementsAre(100));
    EXPECT_TRUE(close_to(dx, {x.shape, {0, 0, 1, 1, 0, 0, 0, 0}}, 1e-3));
}

}  // namespace
}  // namespace espalier
