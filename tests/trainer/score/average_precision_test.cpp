#include "trainer/score/average_precision.h"

#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "trainer/score/jackknife.h"

namespace espalier {
namespace {

/// Ten high, so that overlaps are ratios of widths.
ObjectBox strip(double left, double right, float score = 1, std::int32_t label = 0) {
    return {{left, 0, right, 10}, label, score};
}

ObjectBox crowd(double left, double right) {
    return {{left, 0, right, 10}, 0, 1, true};
}

AveragePrecision of_one_picture(const ObjectBoxes& found, const ObjectBoxes& labelled) {
    AveragePrecision precision;
    precision.add(found, labelled);
    return precision;
}

TEST(AveragePrecision, AveragesTheBestPrecisionAtEachRecall) {
    // Right, wrong, right, of four labels: precision 1 up to recall 0.25, then 2/3 up to 0.5.
    const AveragePrecision precision =
        of_one_picture({strip(20, 30, 0.7F), strip(0, 10, 0.9F), strip(90, 99, 0.8F)},
                       {strip(0, 10), strip(20, 30), strip(40, 50), strip(60, 70)});
    EXPECT_NEAR(precision.map50().value, (26 + 25 * 2.0 / 3) / 101, 1e-12);
    EXPECT_NEAR(precision.map().value, precision.map50().value, 1e-12);
    EXPECT_FALSE(precision.map().margin);
}

TEST(AveragePrecision, CountsAnOverlapAtEachLevelThatItReaches) {
    EXPECT_NEAR(of_one_picture({strip(0, 75)}, {strip(0, 100)}).map().value, 0.6, 1e-12);
    EXPECT_NEAR(of_one_picture({strip(0, 50)}, {strip(0, 100)}).map().value, 0.1, 1e-12);
    EXPECT_EQ(of_one_picture({strip(0, 49)}, {strip(0, 100)}).map50().value, 0);
}

TEST(AveragePrecision, ALabelIsTakenOnceAndACrowdExcusesAnyNumber) {
    const ObjectBoxes found{strip(0, 10, 0.9F), strip(0, 10, 0.8F), strip(100, 110, 0.7F),
                            strip(120, 130, 0.6F), strip(20, 30, 0.5F)};
    EXPECT_NEAR(of_one_picture(found, {strip(0, 10), strip(20, 30)}).map50().value,
                (51 + 50 * 2.0 / 5) / 101, 1e-12);
    EXPECT_NEAR(of_one_picture(found, {crowd(15, 200), strip(0, 10), strip(20, 30)}).map50().value,
                (51 + 50 * 2.0 / 3) / 101, 1e-12);
}

TEST(AveragePrecision, LeavesOutClassesWithNoLabels) {
    const ObjectBoxes found{strip(0, 10, 0.5F, 0), strip(0, 10, 0.9F, 7)};
    EXPECT_EQ(of_one_picture(found, {strip(0, 10), strip(0, 10, 1, 3)}).map().value, 0.5);
    EXPECT_THROW(of_one_picture(found, {crowd(0, 10)}).map(), InputError);
}

TEST(AveragePrecision, KeepsAHundredBoxesOfAClassAndBreaksTiesByOrder) {
    ObjectBoxes found(99, strip(50, 60, 0.5F));
    found.push_back(strip(0, 10, 0.5F));
    EXPECT_NEAR(of_one_picture(found, {strip(0, 10)}).map50().value, 0.01, 1e-12);
    found.insert(found.begin(), strip(50, 60, 0.5F));
    EXPECT_EQ(of_one_picture(found, {strip(0, 10)}).map50().value, 0);
}

TEST(AveragePrecision, EachReplicateIsTheScoreWithoutAGroupOfPictures) {
    std::mt19937 random(5);
    const auto draw = [&](std::size_t most) {
        ObjectBoxes boxes(random() % (most + 1));
        for (ObjectBox& box : boxes) {
            const auto left = static_cast<double>(random() % 20);
            box = strip(left, left + 20, static_cast<float>(random() % 50),
                        static_cast<std::int32_t>(random() % 3));
            box.crowd = random() % 10 == 0;
        }
        return boxes;
    };
    std::vector<std::pair<ObjectBoxes, ObjectBoxes>> pictures(230);
    for (auto& picture : pictures) picture = {draw(6), draw(3)};
    pictures[7].second.push_back(strip(0, 10, 1, 9));

    AveragePrecision whole;
    GroupedSums other_score(1);
    for (std::int64_t at = 0; at < std::ssize(pictures); ++at) {
        whole.add(pictures[at].first, pictures[at].second);
        ++other_score.row(at)[0];
    }
    const Score score = whole.map();
    const std::size_t groups =
        other_score.score([](auto sums) { return sums[0]; }).replicates.size();
    ASSERT_EQ(score.replicates.size(), groups);
    EXPECT_EQ(score.margin, jackknife_margin(score.replicates));
    for (const std::size_t group : {0, 7, 100}) {
        AveragePrecision rest;
        for (std::size_t at = 0; at < pictures.size(); ++at) {
            if (at % groups != group) rest.add(pictures[at].first, pictures[at].second);
        }
        EXPECT_NEAR(score.replicates[group], rest.map().value, 1e-12);
    }
}

}  // namespace
}  // namespace espalier
