// Where activations lie.
#include <gtest/gtest.h>

#include "base/random.h"
#include "runtime/arena.h"
#include "tests/support/devices.h"

namespace espalier {
namespace {

TEST(Arena, KeepsApartWhatIsLiveTogetherAndStaysNearTheLeastRoom) {
    Random random(1);
    for (int trial = 0; trial < 200; ++trial) {
        std::vector<Life> lives;
        for (std::int64_t step = 0; step < 30; ++step)
            lives.push_back({1000 + random.below(9000), step,
                             step + 1 + (random.below(4) == 0 ? random.below(9) : 0)});
        const std::int64_t limit = trial % 2 == 0 ? 1 << 30 : 48000;
        const Placement placed = place_lives(lives, 128, limit);
        for (std::size_t i = 0; i < lives.size(); ++i) {
            const Placement::Spot spot = placed.spots[i];
            ASSERT_EQ(spot.offset % 128, 0);
            ASSERT_LE(spot.offset + lives[i].bytes(),
                      std::min(limit, placed.page_sizes.at(spot.page)));
            for (std::size_t j = 0; j < i; ++j) {
                const Placement::Spot other = placed.spots[j];
                ASSERT_TRUE(lives[j].last < lives[i].first || other.page != spot.page ||
                            other.offset + lives[j].bytes() <= spot.offset ||
                            spot.offset + lives[i].bytes() <= other.offset);
            }
        }
        if (placed.page_sizes.size() == 1) {
            ASSERT_LE(placed.page_sizes[0], most_live(lives) * 3 / 2);
        }
    }
    EXPECT_EQ(most_live({{5, 0, 1}, {7, 1, 2, Element::int8}}), 27);
    EXPECT_EQ(most_live({{5, 0, 1}, {7, 1, 2}, {6, 2, 3}}), 13 * 4);
}

TEST(Arena, AGpusTensorsTakeTurnsInWholeBuffers) {
    DeviceInfo info = test_device(KernelShape::vector).info();
    info.type = DeviceType::gpu;
    OpenClEngine gpu(info, Rehearsal{});
    Arena arena(gpu);
    const std::vector<Buffer> buffers =
        arena.place({{900, 0, 1}, {500, 1, 2}, {300, 2, 4}, {200, 3, 4}}, [] {});
    EXPECT_NE(buffers[0].memory, buffers[1].memory);
    EXPECT_EQ(buffers[2].memory, buffers[0].memory);
    EXPECT_EQ(buffers[3].memory, buffers[1].memory);
    EXPECT_EQ(buffers[3].size(), 200);
    EXPECT_EQ(arena.bytes(), (900 + 500) * float_bytes);
}

}  // namespace
}  // namespace espalier
