#include "trainer/detector/detector.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace espalier {
namespace {

constexpr Detector two_classes{
    .threshold = 0.25, .iou = 0.5, .classes = 2, .corners = true, .units = Detector::Units::pixels};

/// Each row has four corners and two scores. The picture is 100 high and 200 wide.
ObjectBoxes boxes_in(const std::vector<float>& rows, const std::vector<Rectangle>& frames = {}) {
    const Batch batch{.inputs = {filled({1, 3, 100, 200}, 0)}, .frames = frames};
    return detect(two_classes, {{{1, std::ssize(rows) / 6, 6}, rows}}, batch)[0];
}

TEST(Detect, DropsDuplicatesOnlyWithinAClass) {
    EXPECT_EQ(boxes_in({0, 0, 10, 10, 0.5, 0, 0, 0, 10, 11, 0.75, 0, 0, 0, 10, 10, 0.25, 0.375}),
              (ObjectBoxes{{{0, 0, 10, 11}, 0, 0.75}, {{0, 0, 10, 10}, 1, 0.375}}));
}

TEST(Detect, ClipsToThePictureAndLeavesOutWhatIsInTheBars) {
    EXPECT_EQ(boxes_in({-5, 10, 250, 50, 1, 0, 0, 0, 10, 19, 1, 0}, {{0, 20, 200, 80}}),
              (ObjectBoxes{{{0, 20, 200, 50}, 0, 1}}));
}

TEST(Detect, PassesOverWhatIsNotFinite) {
    for (const float bad : {NAN, INFINITY, -INFINITY}) {
        for (std::size_t at = 0; at < 5; ++at) {
            std::vector<float> rows{0, 0, 10, 10, 1, 0, 0, 0, 10, 10, 0.5, 0};
            rows[at] = bad;
            EXPECT_EQ(boxes_in(rows), (ObjectBoxes{{{0, 0, 10, 10}, 0, 0.5}})) << bad << at;
        }
    }
}

TEST(Detect, KeepsTheSurestOfAFlood) {
    std::vector<float> rows;
    for (float y = 0; y < 100; ++y) {
        for (float x = 0; x < 200; ++x)
            rows.insert(rows.end(), {x, y, x + 1, y + 1, 0.5F + y / 200, 0});
    }
    const ObjectBoxes found = boxes_in(rows);
    EXPECT_EQ(found.size(), most_boxes);
    for (const ObjectBox& box : found) EXPECT_GE(box.place.top, 95);
}

TEST(MatchBoxes, PairsAreOneToOneAndLeaveNoPairOut) {
    Random random(1);
    const auto some_boxes = [&] {
        const std::vector<float> v = noise({30, 3}, random, 8).values;
        ObjectBoxes boxes;
        for (std::size_t i = 0; i < v.size(); i += 3)
            boxes.push_back({{v[i], v[i + 1], v[i] + 10, v[i + 1] + 10}, v[i + 2] > 0 ? 1 : 0});
        return boxes;
    };
    for (int trial = 0; trial < 50; ++trial) {
        const ObjectBoxes before = some_boxes();
        const ObjectBoxes after = some_boxes();
        const auto could_pair = [&](std::size_t i, std::size_t j) {
            return before[i].label == after[j].label &&
                   overlap(before[i].place, after[j].place) >= 0.5;
        };
        const auto matches = match_boxes(before, after);
        const auto with_itself = match_boxes(before, before);
        std::set<std::size_t> taken;
        for (std::size_t i = 0; i < before.size(); ++i) {
            EXPECT_EQ(with_itself[i], i);
            if (!matches[i]) continue;
            EXPECT_TRUE(could_pair(i, *matches[i]) && taken.insert(*matches[i]).second);
        }
        for (std::size_t i = 0; i < before.size(); ++i) {
            for (std::size_t j = 0; j < after.size(); ++j)
                EXPECT_TRUE(matches[i] || taken.contains(j) || !could_pair(i, j));
        }
    }
}

}  // namespace
}  // namespace espalier
