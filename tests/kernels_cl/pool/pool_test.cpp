#include "kernels_cl/pool/pool.h"

#include <numeric>

#include "graph/reference/reference.h"
#include "kernels_cl/train/pools.h"
#include "tests/kernels_cl/harness.h"

namespace espalier {
namespace {

/// How one output's gradient is shared among the taps of its window.
std::vector<float> shares(const MaxPool&, const std::vector<float>& seen,
                          const std::vector<std::int64_t>& sources) {
    std::size_t best =
        std::ranges::find_if(sources, [](std::int64_t source) { return source >= 0; }) -
        sources.begin();
    for (std::size_t tap = best; tap < seen.size(); ++tap) {
        if (sources[tap] >= 0 && seen[tap] > seen[best]) best = tap;
    }
    std::vector<float> result(seen.size());
    result.at(best) = 1;
    return result;
}

std::vector<float> shares(const AveragePool& op, const std::vector<float>& seen,
                          const std::vector<std::int64_t>& sources) {
    const auto count = std::ssize(seen) - std::ranges::count(sources, past_padding) -
                       (op.count_padding ? 0 : std::ranges::count(sources, in_padding));
    return std::vector(seen.size(), 1 / static_cast<float>(count));
}

std::vector<float> shares(const MedianPool& op, const std::vector<float>& seen,
                          const std::vector<std::int64_t>&) {
    std::vector<std::size_t> order(seen.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t tap) { return seen[tap]; });
    const std::size_t middle = order[(seen.size() - 1) / 2];
    std::vector<float> result(seen.size());
    result[middle] = 1;
    for (std::size_t tap = 0; op.ties == Ties::spread && tap < seen.size(); ++tap) {
        if (seen[tap] == seen[middle])
            result[tap] = 1 / static_cast<float>(std::ranges::count(seen, seen[middle]));
    }
    return result;
}

template <class Op>
Tensor plain_gradient(const Op& op, const Tensor& x, const Tensor& dy) {
    const auto axes = place_window(op.window, x.shape);
    const std::int64_t positions = plane_size(dy.shape);
    Tensor dx = filled(x.shape, 0);
    for (std::int64_t i = 0; i < std::ssize(dy.values); ++i) {
        const auto sources = window_sources(axes, i % positions, pool_shape(op, x.shape).border);
        const std::int64_t plane = i / positions * plane_size(x.shape);
        std::vector<float> seen;
        seen.reserve(sources.size());
        for (const std::int64_t source : sources)
            seen.push_back(source < 0 ? 0 : x.values[plane + source]);
        const std::vector<float> share = shares(op, seen, sources);
        for (std::size_t tap = 0; tap < sources.size(); ++tap) {
            if (sources[tap] >= 0) dx.values[plane + sources[tap]] += share[tap] * dy.values[i];
        }
    }
    return dx;
}

class Pooling : public InBothShapes {
protected:
    /// Odd whole numbers, all different, so that a step of 0.25 changes no order.
    Tensor distinct(const Shape& shape) {
        Tensor x = filled(shape, 0);
        const std::int64_t half = std::ssize(x.values) / 2;
        for (std::int64_t i = 0; i < std::ssize(x.values); ++i)
            x.values[i] = static_cast<float>(2 * (i - half) + 1);
        random.shuffle(x.values);
        return x;
    }

    Tensor drawn_from(const Shape& shape, const std::vector<float>& choices) {
        Tensor x = filled(shape, 0);
        for (float& value : x.values) value = choices[random.below(std::ssize(choices))];
        return x;
    }

    /// Checks the forward pass, and returns the gradient.
    template <class Op>
    Tensor both_passes(const Op& op, const Tensor& x, const Tensor& dy) {
        const PoolShape shape = pool_shape(op, x.shape);
        const GuardedActivation input(device, x);
        const GuardedActivation gradient(device, dy);
        const Guarded y(device, dy.shape);
        const Guarded trace(device, dy.shape);
        const Guarded dx(device, x.shape);
        pool(device, shape, input, y, trace).enqueue();
        EXPECT_TRUE(close_to(y.activation(), run_reference(op, {&x}),
                             std::is_same_v<Op, AveragePool> ? 1e-6 : 0));
        pool_gradient(device, shape, input, y, trace, gradient, dx).enqueue();
        return dx.activation();
    }

    template <class Op>
    void check(const Op& op, const std::vector<Shape>& inputs) {
        for (const Shape& input : inputs) {
            SCOPED_TRACE(fmt::format("{} {} on {}", Op::type, format_shape(op.window.kernel),
                                     format_shape(input)));
            const Tensor x = distinct(input);
            const Tensor dy = noise(run_reference(op, {&x}).shape, random);
            const Tensor dx = both_passes(op, x, dy);
            EXPECT_TRUE(close_to(dx, plain_gradient(op, x, dy)));
            EXPECT_TRUE(passes_numerical_check(
                dx, x, std::is_same_v<Op, AveragePool> ? 64.0F : 0.25F,
                [&](const Tensor& moved) { return dot(run_reference(op, {&moved}), dy); }));
            const Tensor tied = drawn_from(input, {-1.0F, -0.0F, 0.0F, 2.0F});
            EXPECT_TRUE(close_to(both_passes(op, tied, dy), plain_gradient(op, tied, dy)));
        }
    }

    template <class Op>
    void check_special_values(const Op& op, const Shape& input) {
        Tensor x = drawn_from(
            input, {-INFINITY, INFINITY, -1e-40F, 2e-40F, 3e-40F, 0.0F, -0.0F, -3.0F, 3.0F});
        x.values[x.values.size() / 2] = NAN;
        const Tensor expected = run_reference(op, {&x});
        const GuardedActivation values(device, x);
        const Guarded y(device, expected.shape);
        pool(device, pool_shape(op, input), values, y).enqueue();
        EXPECT_TRUE(close_to(y.activation(), expected, 0));
    }

    const std::vector<Shape> sizes{{2, 3, 7, 7}, {1, 2, 5, 37}, {3, 1, 3, 3}, {1, 1, 4, 67}};
};
RUN_IN_BOTH_SHAPES(Pooling);

Window rounding_up(Window window) {
    window.ceil_mode = true;
    return window;
}

TEST_P(Pooling, MaxMatchesTheReference) {
    check(MaxPool{uniform_window(2, 2, 2)}, sizes);
    check(MaxPool{rounding_up(uniform_window(2, 3, 2, 1))}, {{2, 3, 8, 8}, {1, 2, 1, 38}});
    check(MaxPool{uniform_window(1, 3, 3, 1, 2)}, {{2, 3, 53}});
}

TEST_P(Pooling, AverageMatchesTheReference) {
    for (const bool count_padding : {false, true}) {
        check(AveragePool{rounding_up(uniform_window(2, 3, 2, 1)), count_padding},
              {{2, 3, 8, 8}, {1, 2, 5, 37}, {1, 1, 1, 1}});
    }
}

TEST_P(Pooling, MedianOfNineMatchesTheReferenceAtEveryBorderAndTieRule) {
    for (const Border border : {Border::replicate, Border::reflect, Border::zero}) {
        check(MedianPool{uniform_window(2, 3, 2, 1), border, Ties::pick}, sizes);
        check(MedianPool{uniform_window(2, 3, 1, 1), border, Ties::spread}, sizes);
    }
    check(MedianPool{uniform_window(2, 3, 2, 1)}, {{1, 1, 1, 1}, {2, 1, 1, 2}});
}

TEST_P(Pooling, MedianOfOtherWindowsMatchesTheReference) {
    check(MedianPool{uniform_window(2, 5, 1, 2), Border::reflect}, sizes);
    check(MedianPool{uniform_window(2, 7, 1, 3), Border::zero}, {{1, 2, 9, 21}});
    check(MedianPool{{{2, 4}, {1, 3}, {2, 1}, {0, 2}, {1, 1}}, Border::replicate}, sizes);
    check(MedianPool{{{6, 9}, {2, 1}, {1, 1}, {3, 4}, {3, 4}}, Border::replicate}, {{2, 1, 3, 19}});
    check(MedianPool{uniform_window(1, 52, 2, 20), Border::zero, Ties::spread}, {{1, 2, 67}});
}

TEST_P(Pooling, SelectionIsExactOnInfinitiesDenormalsAndNan) {
    check_special_values(MaxPool{uniform_window(2, 2, 2)}, {2, 2, 6, 38});
    check_special_values(MedianPool{uniform_window(2, 3, 2, 1)}, {2, 2, 6, 38});
    check_special_values(MedianPool{uniform_window(1, 51, 1, 25), Border::reflect}, {1, 2, 101});
}

TEST_P(Pooling, PickSendsTheGradientToTheMiddleOfAStableSort) {
    // Sorted: 1, 1, then the fives in row-major order. Place 4 is the third five.
    const Tensor x{{1, 1, 3, 3}, {5, 9, 5, 1, 9, 5, 5, 1, 9}};
    const Tensor dy = filled({1, 1, 1, 1}, 8);
    EXPECT_THAT(both_passes(MedianPool{uniform_window(2, 3, 2)}, x, dy).values,
                ElementsAre(0, 0, 0, 0, 0, 8, 0, 0, 0));
    EXPECT_THAT(
        both_passes(MedianPool{uniform_window(2, 3), Border::replicate, Ties::spread}, x, dy)
            .values,
        ElementsAre(2, 0, 2, 0, 0, 2, 2, 0, 0));
}

}  // namespace
}  // namespace espalier
