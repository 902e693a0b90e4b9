#include "trainer/ranks/ranks.h"

#include <gmock/gmock.h>

#include "pipeline/deploy/open_device.h"
#include "trainer/ranks/cores.h"

namespace espalier {
namespace {

using ::testing::ElementsAre;

TEST(Ranks, PartsCoverABatchOnceAndDifferByOneSampleAtMost) {
    Ranks ranks;
    for (ranks.count = 1; ranks.count < 9; ++ranks.count) {
        for (std::int64_t batch = 0; batch < 20; ++batch) {
            std::int64_t next = 0;
            for (ranks.rank = 0; ranks.rank < ranks.count; ++ranks.rank) {
                const auto [first, samples] = ranks.part_of(batch);
                EXPECT_EQ(first, next);
                EXPECT_LT(std::abs(samples * ranks.count - batch), ranks.count);
                next += samples;
            }
            EXPECT_EQ(next, batch);
        }
    }
}

TEST(Ranks, EachGetsItsOwnCoresWhileThereAreEnough) {
    const std::vector cores{2, 3, 6, 7, 9};
    EXPECT_THAT(share_of_cores(cores, 0, 2), ElementsAre(2, 3));
    EXPECT_THAT(share_of_cores(cores, 1, 2), ElementsAre(6, 7, 9));
    EXPECT_THAT(share_of_cores({4, 5}, 0, 3), ElementsAre(4));
    EXPECT_THAT(share_of_cores({4, 5}, 2, 3), ElementsAre(5));
}

TEST(Ranks, ThoseOfAMachineTakeItsGpusInTurn) {
    const std::vector<DeviceInfo> devices{
        {.index = 0, .platform = "PoCL"},
        {.index = 1, .platform = "vendor", .type = DeviceType::gpu},
        {.index = 2, .platform = "vendor", .type = DeviceType::gpu},
        {.index = 3, .platform = "Mesa", .type = DeviceType::gpu}};
    for (int rank = 0; rank < 4; ++rank)
        EXPECT_EQ(device_for_rank(devices, rank).index, 1 + rank % 2);
}

}  // namespace
}  // namespace espalier
