// The reference interpreter against sums worked by hand. tests/formats runs it on ONNX's own cases.

#include "graph/reference/reference.h"

#include <cmath>
#include <numeric>

#include "tests/support/expect.h"

namespace espalier {
namespace {

Tensor counting(const Shape& shape) {
    Tensor tensor = filled(shape, 0);
    std::iota(tensor.values.begin(), tensor.values.end(), 0.0F);
    return tensor;
}

TEST(Reference, ConvIsACrossCorrelationWithZeroPadding) {
    const Tensor x{{1, 1, 4}, {1, 2, 3, 4}};
    const Tensor w{{1, 1, 2}, {1, 10}};
    const Tensor b{{1}, {0.5F}};
    EXPECT_THAT(run_reference(Conv{uniform_window(1, 2, 1, 1)}, {&x, &w, &b}).values,
                ElementsAre(10.5, 21.5, 32.5, 43.5, 4.5));
    EXPECT_THAT(run_reference(Conv{uniform_window(1, 2, 2, 1, 2)}, {&x, &w}).values,
                ElementsAre(20, 42));
}

TEST(Reference, GroupsSeeOnlyTheirOwnChannels) {
    const Tensor x{{1, 4, 1}, {1, 2, 3, 4}};
    const Tensor w{{2, 2, 1}, {1, 10, 100, 1000}};
    EXPECT_THAT(run_reference(Conv{uniform_window(1, 1), 2}, {&x, &w}).values,
                ElementsAre(21, 4300));
}

TEST(Reference, ConvTakesThreeSpatialAxes) {
    const Tensor x = counting({1, 1, 3, 2, 3});
    Tensor w = filled({1, 1, 2, 2, 2}, 0);
    w.values[5] = 1;  // [1, 0, 1]
    EXPECT_EQ(run_reference(Conv{uniform_window(3, 2)}, {&x, &w}),
              (Tensor{{1, 1, 2, 1, 2}, {7, 8, 13, 14}}));
}

TEST(Reference, MedianBordersDiffer) {
    const Tensor x{{1, 1, 4}, {9, -2, 5, 7}};
    const auto median = [&](Border border) {
        return run_reference(MedianPool{uniform_window(1, 3, 1, 1), border}, {&x}).values;
    };
    EXPECT_THAT(median(Border::replicate), ElementsAre(9, 5, 5, 7));
    EXPECT_THAT(median(Border::reflect), ElementsAre(-2, 5, 5, 5));
    EXPECT_THAT(median(Border::zero), ElementsAre(0, 5, 5, 5));
}

TEST(Reference, AnEvenMedianIsTheLowerMiddleAndNanWins) {
    const Tensor x{{1, 2, 2, 2}, {4, 1, 3, 2, 1, NAN, 1, 1}};
    const Tensor y = run_reference(MedianPool{uniform_window(2, 2)}, {&x});
    EXPECT_EQ(y.values[0], 2);
    EXPECT_TRUE(std::isnan(y.values[1]));
}

TEST(Reference, AveragesNeverCountWhatLiesPastThePadding) {
    const Tensor x{{1, 1, 4}, {3, 6, 9, 12}};
    Window window = uniform_window(1, 3, 2, 1);
    window.ceil_mode = true;
    EXPECT_THAT(run_reference(AveragePool{window, false}, {&x}).values, ElementsAre(4.5, 9, 12));
    EXPECT_THAT(run_reference(AveragePool{window, true}, {&x}).values, ElementsAre(3, 9, 6));
}

TEST(RelativeError, IsScaledByTheLargestValueAndNeverHidesNan) {
    const Tensor expected{{2}, {10, 0}};
    EXPECT_DOUBLE_EQ(relative_error({{2}, {10, 1}}, expected), 0.1);
    EXPECT_EQ(relative_error({{2}, {10, NAN}}, expected), INFINITY);
    EXPECT_EQ(relative_error({{1, 2}, {10, 0}}, expected), INFINITY);
    EXPECT_EQ(relative_error({{2}, {NAN, INFINITY}}, {{2}, {NAN, INFINITY}}), 0);
}

}  // namespace
}  // namespace espalier
