#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <csignal>

#include "base/files.h"
#include "base/half.h"
#include "base/hash.h"
#include "base/names.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

TEST(Files, AFailedWriteKeepsTheOldFileAndLeavesNothingElse) {
    const ScratchFolder folder;
    const auto path = folder.write("model", "old");
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight{100, usual.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tight);
    const std::string message =
        error_of<StorageError>([&] { write_file(path, std::string(101, 'x')); });
    setrlimit(RLIMIT_FSIZE, &usual);

    EXPECT_THAT(message, AllOf(HasSubstr(path.string()), HasSubstr("free some space")));
    EXPECT_EQ(read_file(path), "old");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, ReadingNamesWhatIsWrong) {
    const ScratchFolder folder;
    EXPECT_THAT(error_of([&] { read_file(folder.path() / "absent"); }),
                HasSubstr("absent: cannot read"));
    EXPECT_THAT(error_of([&] { read_file(folder.path()); }), HasSubstr("is a folder"));
    EXPECT_THAT(error_of([&] { read_file(folder.write("long", "12345"), 4); }),
                HasSubstr("the limit is 4 B"));
}

TEST(Files, SizesRoundIntoTheRightUnit) {
    EXPECT_EQ(format_bytes(999), "999 B");
    EXPECT_EQ(format_bytes(47'250'001), "47.3 MB");
    EXPECT_EQ(format_bytes(999'999), "1.0 MB");
}

TEST(Names, SuggestTheNearestWordAndIgnoreCase) {
    EXPECT_EQ(nearest_word("Momentun", {"lr", "momentum", "milestones"}), "momentum");
    EXPECT_EQ(choose("SGD", {"adam", "sgd"}), 1);
    EXPECT_EQ(error_of([] { choose("lion", {"adam", "sgd"}); }), "'lion' is not one of: adam, sgd");
}

// Stored files and seeded runs depend on these two, so both are pinned to their published values.
TEST(Hash, IsFnv1a) {
    EXPECT_EQ(hash_bytes("a"), 0xaf63dc4c8601ec8c);
    EXPECT_EQ(hash_bytes("bar", hash_bytes("foo")), 0x85944171f73967e8);
}

TEST(Random, IsSplitMix64) {
    Random random(0);
    EXPECT_EQ(random.next(), 0xe220a8397b1dcdaf);
    EXPECT_EQ(random.next(), 0x6e789e6aa1b965f4);
}

TEST(Random, ShufflesToEveryOrderEquallyOften) {
    std::map<std::vector<int>, int> counts;
    for (int i = 0; i < 6000; ++i) {
        std::vector<int> items{0, 1, 2};
        Random(1).branch(i).shuffle(items);
        ++counts[items];
    }
    EXPECT_EQ(counts.size(), 6);
    for (const auto& entry : counts) EXPECT_NEAR(entry.second, 1000, 120);
}

TEST(Half, EachIsTheFloatOfItsDigitsWithTheExponentMoved) {
    constexpr std::uint16_t infinity = 0x7c00;
    for (std::uint16_t bits = 0; bits < infinity; ++bits) {
        // A float has 13 more bits of fraction, and its exponent's bias is greater by 112.
        const float expected = std::bit_cast<float>(std::uint32_t{bits} << 13) * 0x1p112F;
        ASSERT_EQ(half_to_float(bits), expected) << bits;
        ASSERT_EQ(half_to_float(bits | 0x8000), -expected) << bits;
    }
    EXPECT_TRUE(std::signbit(half_to_float(0x8000)));
    EXPECT_EQ(half_to_float(infinity), INFINITY);
    EXPECT_EQ(half_to_float(infinity | 0x8000), -INFINITY);
    EXPECT_TRUE(std::isnan(half_to_float(infinity + 1)));
}

TEST(Half, AFloatBecomesTheNearestWithTiesToEven) {
    constexpr std::uint16_t infinity = 0x7c00;
    for (std::uint16_t bits = 0; bits < infinity; ++bits) {
        const float own = half_to_float(bits);
        const float tie = (own + (bits + 1 < infinity ? half_to_float(bits + 1) : 0x1p16F)) / 2;
        ASSERT_EQ(float_to_half(-own), bits | 0x8000);
        ASSERT_EQ(float_to_half(std::nextafter(tie, 0.0F)), bits);
        ASSERT_EQ(float_to_half(tie), bits + bits % 2);
        ASSERT_EQ(float_to_half(std::nextafter(tie, INFINITY)), bits + 1);
    }
    EXPECT_TRUE(std::isnan(half_to_float(float_to_half(NAN))));
}

}  // namespace
}  // namespace espalier
