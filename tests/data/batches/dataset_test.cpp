// Data sets in memory: layouts, targets, resize, crop and flip; and batches made ahead.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <set>

#include "data/batches/batch_queue.h"
#include "tests/data/fixtures.h"

namespace espalier {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

/// Bytes that count up from 0, so that a value tells where it came from.
Array counting(const Shape& shape, const std::string& source = "x") {
    std::vector<std::uint8_t> values(element_count(shape));
    std::iota(values.begin(), values.end(), 0);
    return bytes_array(shape, values, source);
}

Dataset labelled(const Array& samples, const Array& labels, const DataSettings& settings = {}) {
    return {samples, labels, settings, {.wanted = Wanted::labels}};
}

Tensor input_for(const Shape& model, const Array& samples, DataSettings settings = {}) {
    settings.normalization.scale = 1;
    return batch_of(Dataset(samples, std::nullopt, settings, {.inputs = {model}})).inputs.at(0);
}

TEST(Dataset, ScalesThenReordersThenStandardises) {
    const Dataset data(bytes_array({1, 3, 1, 2}, {10, 20, 30, 40, 50, 60}), bytes_array({1}, {0}),
                       {.normalization = {0.5, ChannelOrder::bgr, {1, 2, 3}, {2}}});
    EXPECT_THAT(batch_of(data).inputs[0].values, ElementsAre(12, 14.5, 6.5, 9, 1, 3.5));
}

TEST(Dataset, SaltAndPepperTurnsItsShareOfWholePixelsBlackOrWhite) {
    constexpr std::int64_t pixels = 10'000;
    const Array grey = bytes_array({2, 3, 100, 100}, std::vector<std::uint8_t>(6 * pixels, 100));
    const DataSettings settings{.normalization = {1, ChannelOrder::rgb, {1, 2, 3}, {1}},
                                .salt_and_pepper = {.train = 0.1, .test = 0.4}};
    for (const Split split : {Split::train, Split::test}) {
        const Dataset data(grey, std::nullopt, settings, {.split = split});
        const std::vector<float> values = batch_of(data, {1}).inputs[0].values;
        std::map<float, int> counts;
        for (std::int64_t i = 0; i < pixels; ++i) {
            ++counts[values[i] + 1];
            ASSERT_EQ(values[2 * pixels + i] + 3, values[i] + 1);
        }
        const double each = (split == Split::train ? 0.1 : 0.4) * pixels / 2;
        EXPECT_EQ(counts.size(), 3);
        for (const float stored : {0.0F, 255.0F})
            EXPECT_NEAR(counts[stored], each, 4 * std::sqrt(each));

        // A sample's noise is its own in any batch, unless training draws it afresh.
        Batch both = batch_of(data, {0, 1});
        EXPECT_TRUE(std::equal(values.rbegin(), values.rend(), both.inputs[0].values.rbegin()));
        EXPECT_FALSE(std::equal(values.begin(), values.end(), both.inputs[0].values.begin()));
        data.fill(std::vector<std::int64_t>{1}, both, Random(5));
        EXPECT_NE(both.inputs[0].values, values);
    }
}

TEST(Dataset, ReusedBatchTakesTheNewSize) {
    const Dataset data(float_array({3, 1}, {5, 6, 7}), bytes_array({3}, {0, 1, 2}));
    Batch batch = batch_of(data, {0, 1, 2});
    data.fill(std::vector<std::int64_t>{2}, batch);
    EXPECT_THAT(batch.inputs, ElementsAre(Tensor{{1, 1}, {7}}));
    EXPECT_THAT(batch.labels, ElementsAre(2));
}

TEST(Dataset, BadSamplesAndLabelsAreNamed) {
    const auto fault = [](const Array& samples, const Array& labels, const Normalization& n = {}) {
        return error_of([&] { return labelled(samples, labels, {.normalization = n}); });
    };
    const Array x = float_array({2, 2}, {1, 2, 3, 4});
    const Array y = bytes_array({2}, {0, 1}, "y");
    EXPECT_THAT(fault(x, bytes_array({1}, {0}, "y")), HasSubstr("y: has 1 labels, and x has 2"));
    EXPECT_THAT(fault(x, float_array({2}, {0, 1.5}, "y")),
                HasSubstr("y: sample 1 has the label 1.5"));
    EXPECT_THAT(fault(x, float_array({2}, {-1, 0})), HasSubstr("sample 0 has the label -1"));
    EXPECT_THAT(fault(x, float_array({2}, {0, NAN})), HasSubstr("sample 1 has the label nan"));
    EXPECT_THAT(fault(x, x), HasSubstr("argmax"));
    EXPECT_THAT(fault(y, x), HasSubstr("swapped"));
    EXPECT_THAT(fault(float_array({2, 2}, {1, 2, NAN, 4}), y), HasSubstr("x: sample 1 holds NaN"));
    EXPECT_THAT(fault(bytes_array({2, 8, 8, 3}, std::vector<std::uint8_t>(384)), y),
                HasSubstr("transpose(0, 3, 1, 2)"));
    EXPECT_THAT(fault(x, y, {.mean = {1, 2, 3}}), HasSubstr("data.mean has 3 values"));
    EXPECT_THAT(fault(x, y, {.channels = ChannelOrder::bgr}), HasSubstr("2 channels"));
}

TEST(Dataset, IsCheckedAgainstTheModel) {
    Dataset data(bytes_array({2, 1, 2}, {1, 2, 3, 4}), bytes_array({2}, {1, 10}, "y"));
    EXPECT_NO_THROW(data.limit_labels(11));
    EXPECT_THAT(error_of([&] { data.limit_labels(10); }),
                AllOf(HasSubstr("y: sample 1 has the label 10"), HasSubstr("subtract 1")));
    EXPECT_NO_THROW(data.check_fits({{1, 1, free_size, 2}}));
    const auto fault = [&](const std::vector<Shape>& inputs) {
        return error_of([&] { data.check_fits(inputs); });
    };
    EXPECT_THAT(fault({{1, 3, 1, 2}}),
                HasSubstr("x: its samples are 1x1x2, and the model takes 3x1x2"));
    EXPECT_THAT(fault({{1, 1, 1, 2}, {1, 4}}), HasSubstr("the model has 2 inputs"));
}

TEST(Dataset, FingerprintFollowsTheContentAndNotTheFileName) {
    const Array x = bytes_array({1, 4}, {1, 2, 3, 4});
    const Array y = bytes_array({1}, {0});
    const std::uint64_t original = Dataset(x, y).fingerprint();
    EXPECT_EQ(Dataset(bytes_array({1, 4}, {1, 2, 3, 4}, "moved"), y).fingerprint(), original);
    EXPECT_NE(Dataset(bytes_array({1, 4}, {1, 2, 3, 5}), y).fingerprint(), original);
    EXPECT_NE(Dataset(bytes_array({1, 2, 2}, {1, 2, 3, 4}), y).fingerprint(), original);
    EXPECT_NE(Dataset(x, bytes_array({1}, {1})).fingerprint(), original);
    EXPECT_NE(Dataset(float_array({1, 1}, {1}), y).fingerprint(),
              Dataset(float_array({1, 1}, {2}), y).fingerprint());
}

// FNV-1a of "count shape crc(bytes) crc(floats) crc(labels)", worked out with Python's zlib.
TEST(Dataset, FingerprintIsWhatCheckpointsHaveStored) {
    const Array y = bytes_array({2}, {7, 3});
    EXPECT_EQ(Dataset(bytes_array({2, 1, 2}, {1, 2, 3, 4}), y).fingerprint(), 0x4895657674d9e05e);
    EXPECT_EQ(Dataset(float_array({2, 2}, {1, 2, 3, 4}), y).fingerprint(), 0xfc8c55c40edea656);
}

TEST(Layout, TheModelTellsWhetherSamplesHaveAChannelAxis) {
    EXPECT_THAT(input_for({1, 1, 6}, counting({1, 6})).shape, ElementsAre(1, 1, 6));
    EXPECT_THAT(input_for({1, 2, 6}, counting({1, 2, 6})).shape, ElementsAre(1, 2, 6));
    EXPECT_THAT(input_for({1, 1, 2, 6}, counting({1, 2, 6})).shape, ElementsAre(1, 1, 2, 6));
    EXPECT_THAT(input_for({1, 1, 2, 3, 4}, counting({1, 2, 3, 4})).shape,
                ElementsAre(1, 1, 2, 3, 4));
    EXPECT_THAT(input_for({1, 5, 6, 1}, counting({1, 5, 6})).shape, ElementsAre(1, 5, 6, 1));
}

TEST(Layout, ChannelsGoWhereTheModelHasThem) {
    EXPECT_EQ(input_for({1, 3, free_size, free_size}, counting({1, 1, 2, 3})),
              (Tensor{{1, 3, 1, 2}, {0, 3, 1, 4, 2, 5}}));
    EXPECT_EQ(input_for({1, free_size, free_size, 3}, counting({1, 3, 1, 2})),
              (Tensor{{1, 1, 2, 3}, {0, 2, 4, 1, 3, 5}}));
    EXPECT_EQ(input_for({1, free_size, free_size, 3}, counting({1, 1, 2, 3}),
                        {.normalization = {.channels = ChannelOrder::bgr}}),
              (Tensor{{1, 1, 2, 3}, {2, 1, 0, 5, 4, 3}}));
    EXPECT_THAT(input_for({1, 2, 2}, counting({1, 2, 2})).values, ElementsAre(0, 1, 2, 3));
}

TEST(Targets, TypeAndShapeTellTheKind) {
    const Array x = counting({2, 1, 2, 3});
    const auto expect = [&](const Array& y, Wanted wanted, TargetKind kind, const Shape& shape) {
        const Dataset data(x, y, {}, {.wanted = wanted});
        EXPECT_EQ(data.target_kind(), kind) << format_shape(y.shape);
        EXPECT_EQ(data.target_shape(5), shape) << format_shape(y.shape);
    };
    expect(counting({2, 1}), Wanted::any, TargetKind::classes, {5});
    expect(counting({2, 2, 3}), Wanted::any, TargetKind::masks, {5, 2, 3});
    expect(counting({2, 1, 2, 3}), Wanted::labels, TargetKind::masks, {5, 2, 3});
    expect(counting({2, 2, 3, 1}), Wanted::labels, TargetKind::masks, {5, 2, 3});
    expect(counting({2, 2, 3}), Wanted::values, TargetKind::values, {5, 1, 2, 3});
    expect(counting({2, 4}), Wanted::any, TargetKind::values, {5, 4});
    expect(float_array({2}, {0, 1}), Wanted::any, TargetKind::values, {5, 1});
    expect(float_array({2}, {0, 1}), Wanted::labels, TargetKind::classes, {5});
    expect(counting({2}), Wanted::nothing, TargetKind::none, {});
    EXPECT_THAT(error_of([&] { return Dataset(x, std::nullopt, {}, {.wanted = Wanted::labels}); }),
                HasSubstr("x: has no labels"));
}

TEST(Targets, OneHotRowsGiveTheirClass) {
    EXPECT_THAT(
        everything_in(labelled(counting({2, 1}), float_array({2, 3}, {0, 0, 1, 1, 0, 0}))).labels,
        ElementsAre(2, 0));
}

TEST(Targets, ValuesAreTakenAsTheyAreUnlessTheyArePicturesOfBytes) {
    const DataSettings settings{.normalization = {.scale = 0.5, .mean = {9}}};
    const auto targets = [&](const Array& y) {
        return batch_of(Dataset(counting({1, 1, 1, 2}), y, settings, {.wanted = Wanted::values}))
            .targets.values;
    };
    EXPECT_THAT(targets(float_array({1, 1, 1, 2}, {-3, 5})), ElementsAre(-3, 5));
    EXPECT_THAT(targets(bytes_array({1, 2}, {3, 5})), ElementsAre(3, 5));
    EXPECT_THAT(targets(bytes_array({1, 1, 1, 2}, {3, 5})), ElementsAre(1.5, 2.5));
    EXPECT_THAT(error_of([&] { targets(float_array({1}, {NAN}, "y")); }),
                HasSubstr("y: sample 0 holds NaN"));
}

TEST(Targets, StoredValuesAreIgnoredOrMapped) {
    DataSettings settings{.ignore_label = 1, .classes = {{0, 5}, {2, 1}}};
    const Array x = counting({3, 1, 1, 3});
    EXPECT_THAT(everything_in(labelled(x, counting({3}), settings)).labels,
                ElementsAre(5, ignored_label, 1));
    const Dataset masks = labelled(x, counting({3, 1, 3}, "y"), settings);
    EXPECT_THAT(batch_of(masks).labels, ElementsAre(5, ignored_label, 1));
    EXPECT_THAT(error_of([&] { batch_of(masks, {1}); }),
                HasSubstr("y: sample 1 has the value 3, which has no class in data.classes"));
}

// The triangle reaches one pixel when it grows, and one output's width when it shrinks.
TEST(Framing, ResizeInterpolatesAndAveragesLikePillow) {
    const Shape model{1, 1, free_size};
    EXPECT_THAT(input_for(model, bytes_array({1, 2}, {0, 40}), {.resize = {4}}).values,
                ElementsAre(0, 10, 30, 40));
    EXPECT_THAT(input_for(model, bytes_array({1, 4}, {70, 0, 7, 0}), {.resize = {2}}).values,
                Pointwise(FloatNear(1e-4), {31, 3}));
    const Tensor cube = input_for({1, 1, 1, 1, 3}, counting({1, 2, 2, 2}), {.resize = {1, 1, 3}});
    EXPECT_TRUE(close_to(cube, {{1, 1, 1, 1, 3}, {3, 3.5, 4}}));
}

TEST(Framing, MasksAreResizedWithoutNewValues) {
    EXPECT_THAT(
        batch_of(labelled(counting({1, 1, 2, 6}), counting({1, 2, 6}), {.resize = {4, 2}})).labels,
        ElementsAre(1, 4, 1, 4, 7, 10, 7, 10));
}

TEST(Framing, CropIsCentralAndUnflippedWithoutAugmentation) {
    EXPECT_EQ(
        input_for({1, 2, 1, 1, 2}, counting({1, 2, 3, 3, 4}), {.crop = {1, 1, 2}, .flip = true}),
        (Tensor{{1, 2, 1, 1, 2}, {17, 18, 53, 54}}));
}

TEST(Framing, AugmentationReachesEveryWindowAndTargetsFollow) {
    const Array x = counting({1, 1, 2, 3});
    const DataSettings settings{.normalization = unscaled, .crop = {1, 2}, .flip = true};
    const Dataset masks = labelled(x, x, settings);
    const Dataset values(x, x, settings, {.wanted = Wanted::values});
    std::set<std::vector<float>> seen;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
        const Batch batch = batch_of(masks, {0}, Random(seed));
        EXPECT_THAT(batch.inputs[0].values, ElementsAreArray(batch.labels));
        EXPECT_EQ(batch_of(values, {0}, Random(seed)).targets, batch.inputs[0]);
        seen.insert(batch.inputs[0].values);
    }
    EXPECT_EQ(seen, (std::set<std::vector<float>>{
                        {0, 1}, {1, 0}, {1, 2}, {2, 1}, {3, 4}, {4, 3}, {4, 5}, {5, 4}}));
}

TEST(Framing, TestTilesScoreEveryPixelOnce) {
    const Array x = counting({2, 1, 3, 5, 7});
    const Dataset data(x, x, {.normalization = unscaled, .crop = {2, 5, 3}},
                       {Split::test, {{1, 1, 2, 5, 3}}});
    EXPECT_EQ(data.size(), 2 * 2 * 3);
    Batch batch = everything_in(data);
    for (std::size_t i = 0; i < batch.labels.size(); ++i) {
        EXPECT_THAT(batch.labels[i], testing::AnyOf(ignored_label, batch.inputs[0].values[i]));
    }
    std::erase(batch.labels, ignored_label);
    EXPECT_THAT(batch.labels, testing::UnorderedElementsAreArray(to_floats(x)));
}

TEST(Framing, SettingsThatCannotApplyAreRefused) {
    const auto fault = [](const Shape& x, const Shape& y, const DataSettings& settings) {
        return error_of([&] { return Dataset(counting(x), counting(y, "y"), settings); });
    };
    EXPECT_THAT(fault({1, 4}, {1}, {.flip = true}), HasSubstr("no spatial axis"));
    EXPECT_THAT(fault({1, 4, 4}, {1}, {.crop = {1, 2, 3}}), HasSubstr("data.crop has 3 sizes"));
    EXPECT_THAT(fault({1, 4, 4}, {1}, {.resize = {20000}}), HasSubstr("the limit is"));
    EXPECT_THAT(fault({1, 4, 4}, {1}, {.crop = {5}}), HasSubstr("the samples are 4x4"));
    EXPECT_THAT(fault({1, 4, 4}, {1}, {.resize = {2}, .crop = {3}}), HasSubstr("resized to 2x2"));
    EXPECT_THAT(fault({1, 4, 4}, {1, 8, 8}, {.flip = true}), HasSubstr("cannot move together"));
}

TEST(BatchQueue, GivesBatchesInTurnAndRunsOnlyALittleAhead) {
    std::atomic<std::int64_t> latest = 0;
    BatchQueue queue(5, 1'000'000'000, [&](std::int64_t number, Batch& batch) {
        batch.labels.assign(1, number);
        latest = number;
    });
    for (int number = 5; number < 25; ++number) {
        const Batch& batch = queue.next();
        while (latest <= number) std::this_thread::yield();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        EXPECT_LE(latest, number + 2);
        EXPECT_THAT(batch.labels, ElementsAre(number));
    }
}

TEST(BatchQueue, FaultComesAtItsOwnBatch) {
    BatchQueue queue(0, 9, [](std::int64_t number, Batch&) {
        if (number == 2) throw InputError("third");
    });
    queue.next();
    queue.next();
    EXPECT_EQ(error_of([&] { queue.next(); }), "third");
}

TEST(EpochOrder, IsAPermutationThatTheSeedDecides) {
    std::vector<std::int64_t> order = epoch_order(100, Random(1));
    EXPECT_EQ(order, epoch_order(100, Random(1)));
    EXPECT_NE(order, epoch_order(100, Random(2)));
    std::ranges::sort(order);
    for (int i = 0; i < 100; ++i) EXPECT_EQ(order[i], i);
}

TEST(Normalization, SurvivesMetadataExactly) {
    const Normalization original{1.0 / 255, ChannelOrder::bgr, {0.485, -1e-7, 1.0 / 3}, {0.25}};
    auto metadata = normalization_metadata(original);
    EXPECT_EQ(metadata.at("espalier.channels"), "bgr");
    EXPECT_EQ(metadata.at("espalier.std"), "0.25");
    EXPECT_EQ(normalization_from_metadata(metadata), original);
    EXPECT_EQ(normalization_from_metadata({{"author", "someone"}}), std::nullopt);
    metadata["espalier.std"] = "1,0";
    EXPECT_THAT(error_of([&] { normalization_from_metadata(metadata); }),
                HasSubstr("espalier.std: '0' is not a number above 0"));
}

}  // namespace
}  // namespace espalier
