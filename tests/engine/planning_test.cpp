// What is worked out on the host, with no device.
#include "engine/conv/kernel_choice.h"
#include "engine/conv/paired_rows.h"
#include "engine/fastest.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

TEST(KernelChoice, NeedsMoreZerosWithFewPixelsOrWideKernelsAndSaysSo) {
    const auto choice = [](std::int64_t kept, KernelShape shape, std::int64_t samples) {
        return choose_kernel({.shape = shape, .vector_width = 16},
                             linear_shape({samples, 20}, {30, 20}),
                             {{ConvKernel::dense, 600},
                              {ConvKernel::sparse, kept},
                              {ConvKernel::sparse_block4, 500}});
    };
    EXPECT_EQ(choice(150, KernelShape::vector, 1024).kernel, ConvKernel::sparse);
    EXPECT_EQ(choice(100, KernelShape::vector, 2).kernel, ConvKernel::dense);
    EXPECT_EQ(choice(50, KernelShape::vector, 1).kernel, ConvKernel::dense);
    EXPECT_THAT(choice(150, KernelShape::wide, 1024).dense_because, HasSubstr("above 80% zeros"));
}

TEST(WeightLists, LeaveOutBlocksOfZerosAndFillTheLastBlock) {
    const std::vector<float> weights{1, 0, 0, 2, 3, 0, 0, 0, 0, 0, 4, 0};
    const auto [starts, positions, values] =
        list_entries(linear_shape({1, 4}, {3, 4}), weights, {.rows = 2, .chunk = 2});
    EXPECT_THAT(starts, ElementsAre(0, 1, 1, 2, 3));
    EXPECT_THAT(positions, ElementsAre(0, 1, 0));
    EXPECT_THAT(values, ElementsAre(1, 3, 2, 0, 4, 0));
}

TEST(PairedRows, MatchLikeFiltersAndShareTheirPositions) {
    const std::vector<float> weights{1, 2, 0, 3, 0,  //
                                     0, 0, 4, 0, 0,  //
                                     5, 0, 0, 0, 6,  //
                                     0, 0, 7, 0, 0,  //
                                     0, 0, 0, 0, 8};
    const auto [starts, positions, values] = list_pairs(linear_shape({1, 5}, {5, 5}), weights, 5);
    const auto both = [](int first, int second) { return first | second << 16; };
    EXPECT_THAT(starts, ElementsAre(0, 2, both(0, 2), 3, 4, both(1, 3), 4, 5, both(4, 5), 5));
    EXPECT_THAT(positions, ElementsAre(both(0, 0), both(1, 1), both(3, 4), both(2, 2), both(4, 4)));
    EXPECT_THAT(values, ElementsAre(1, 5, 2, 0, 3, 6, 4, 7, 8, 0));
}

TEST(ClearWinner, KeepsTheUsualChoiceWithinTheMargin) {
    EXPECT_EQ(clear_winner({1.05, 1, 2}, 1.1), 0);
    EXPECT_EQ(clear_winner({1.15, 1.01, 1}, 1.1), 2);
}

}  // namespace
}  // namespace espalier
