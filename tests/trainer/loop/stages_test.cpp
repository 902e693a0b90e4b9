#include "trainer/loop/stages.h"

#include <cstring>

#include "base/files.h"
#include "graph/builder.h"
#include "kernels_cl/train/conv/gemm.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"
#include "trainer/loop/checkpoint.h"
#include "trainer/loop/checkpoint_folder.h"
#include "trainer/score/evaluate.h"

namespace espalier {
namespace {

Array floats_of(const Tensor& tensor) {
    Array array{"floats",
                tensor.shape,
                {ElementKind::real, 4},
                std::string(tensor.values.size() * 4, '\0')};
    std::memcpy(array.bytes.data(), tensor.values.data(), array.bytes.size());
    return array;
}

/// Noise, in which the feature that the label names stands out.
Dataset easy_data(std::int64_t samples) {
    Random random(5);
    Tensor x = noise({samples, 20}, random);
    Array labels{"labels", {samples}, {}, std::string(samples, '\0')};
    for (std::int64_t i = 0; i < samples; ++i) {
        labels.bytes[i] = static_cast<char>(i % 5);
        x.values[i * 20 + i % 5] += 4;
    }
    return {floats_of(x), labels};
}

struct StopsAfter : TrainingObserver {
    explicit StopsAfter(std::int64_t iterations) : left(iterations) {}
    void iteration_done(const IterationReport&) override { --left; }
    void epoch_done(const Stage&, const TrainingState&) override {}
    void sparsity_due(const Stage&, const TrainingState&) override {}
    bool stop_requested() override { return left <= 0; }
    std::int64_t left;
};

/// All but the times, which differ from run to run.
std::string comparable(TrainingState state) {
    for (StageResult& result : state.results) result.images_per_second = 0;
    return serialize_checkpoint(state);
}

class Training : public InBothShapes {
protected:
    std::vector<Stage> plan(const std::vector<StageSettings>& all) const {
        std::vector<Stage> stages;
        stages.reserve(all.size());
        for (const StageSettings& settings : all)
            stages.push_back(plan_stage(settings, graph, data.size()));
        return stages;
    }

    TrainingState train_through(const std::vector<Stage>& stages, std::uint64_t seed = 1) {
        TrainingState state{graph};
        StopsAfter never(1000);
        train({device, data, data, stages, seed, folder.path()}, state, never);
        return state;
    }

    std::vector<std::string> checkpoint_names() const {
        std::vector<std::string> names;
        for (const auto& file : list_checkpoints(folder.path())) names.push_back(file.filename());
        return names;
    }

    const Dataset data = easy_data(70);
    const Graph graph = GraphBuilder({1, 20}, 1)
                            .linear("a", 20, false)
                            .batch_norm("norm")
                            .add("relu", Relu{})
                            .linear("b", 20)
                            .add("relu2", Relu{})
                            .add("drop", Dropout{0.1F})
                            .join("sum", Binary{}, {"drop", "relu"})
                            .linear("c", 5)
                            .finish();
    const StageSettings dense{
        .name = "dense",
        .epochs = 3,
        .batch = 16,
        .optimizer = {.lr = 0.1, .lr_schedule = RateSchedule::cosine, .momentum = 0.9}};
    const StageSettings prune{
        .name = "prune/it",
        .iterations = 14,
        .batch = 16,
        .optimizer = {.type = OptimizerType::adam, .lr = 0.02},
        .sparsity = SparsitySettings{
            .target = 0.6, .step_iter = 3, .start_factor = 0.2, .step_factor = 0.1}};
    const StageSettings polish{.name = "polish",
                               .iterations = 3,
                               .batch = 16,
                               .optimizer = {.lr = 0.01, .momentum = 0.9, .weight_decay = 0.1}};
    const ScratchFolder folder;
};
RUN_IN_BOTH_SHAPES(Training);

TEST_P(Training, LearnsPrunesAndKeepsTheZerosInLaterStages) {
    const TrainingState state = train_through(plan({dense, prune, polish}));
    EXPECT_EQ(count_zeros(state.graph.constants.at("b.weight")), 240);
    EXPECT_EQ(count_zeros(state.graph.constants.at("a.weight")), 0);
    EXPECT_EQ(state.results.back().sparsity, 0.6);
    EXPECT_GT(state.results.back().scores.accuracy.value().value, 0.95);
    EXPECT_EQ(state.history.size(), 3 + 4 + 1);
    EXPECT_THAT(checkpoint_names(),
                ElementsAre("00000029-polish.ckpt", "00000026-prune_it.ckpt", "00000024.ckpt",
                            "00000020.ckpt", "00000012-dense.ckpt"));
}

TEST_P(Training, EndsWithTheSameBitsWhereverItIsStopped) {
    StageSettings matched = polish;
    matched.loss = Loss::match;
    matched.accumulate = 2;
    StageSettings narrowed = prune;
    narrowed.iterations = 5;
    narrowed.distill.emplace();
    narrowed.sparsity = {
        .target = 0.4, .pattern = Pattern::filters, .step_factor = 0.2, .include = {"*"}};
    const std::vector<Stage> stages = plan({dense, prune, narrowed, matched});
    const std::string whole = comparable(train_through(stages));
    EXPECT_NE(comparable(train_through(stages, 2)), whole);
    for (const std::int64_t interval : {1, 5}) {
        const ScratchFolder other;
        TrainingState state{graph};
        int stops = 0;
        while (state.results.size() < stages.size()) {
            try {
                StopsAfter observer(interval);
                train({device, data, data, stages, 1, other.path()}, state, observer);
            } catch (const Interrupted&) {
                state = load_newest_checkpoint(other.path(), [](const std::string& error) {
                            FAIL() << error;
                        }).value();
                ++stops;
            }
        }
        EXPECT_GE(stops, 5);
        EXPECT_TRUE(comparable(state) == whole) << "stopped every " << interval;
    }
}

TEST_P(Training, MatchBringsAPrunedModelBackTowardsTheUnprunedOne) {
    StageSettings cut = prune;
    cut.optimizer.lr = 0;
    const StageSettings mend{.name = "mend",
                             .iterations = 100,
                             .batch = 16,
                             .loss = Loss::match,
                             .optimizer = {.type = OptimizerType::adam, .lr = 0.003},
                             .test_every = 40,
                             .checkpoint_every = 70};
    const TrainingState state = train_through(plan({dense, cut, mend}));
    EXPECT_THAT(checkpoint_names(), ::testing::Contains("00000096.ckpt"));
    EXPECT_EQ(state.unpruned, train_through(plan({dense})).graph);
    EXPECT_EQ(state.results[0].scores.agreement, std::nullopt);
    EXPECT_LT(1 - state.results[2].scores.agreement.value().value,
              (1 - state.results[1].scores.agreement.value().value) / 2);
    EXPECT_EQ(state.history.size(), 3 + 4 + 3);
}

TEST_P(Training, SavesWhenTheTimeBetweenCheckpointsIsUp) {
    TrainingState state{graph};
    StopsAfter never(1000);
    train({device, data, data, plan({polish}), 1, folder.path(), alone, 0}, state, never);
    EXPECT_THAT(checkpoint_names(),
                ElementsAre("00000003-polish.ckpt", "00000002.ckpt", "00000001.ckpt"));
}

TEST_P(Training, ARateOfZeroOnlyPrunes) {
    StageSettings only_prune = prune;
    only_prune.optimizer.lr = 0;
    Graph pruned = train_through(plan({only_prune})).graph;
    EXPECT_EQ(count_zeros(pruned.constants.at("b.weight")), 240);
    pruned.constants["b.weight"] = graph.constants.at("b.weight");
    EXPECT_EQ(pruned, graph);
}

TEST_P(Training, DivergenceStopsTheRunAndKeepsTheLastGoodCheckpoint) {
    StageSettings wild = dense;
    wild.name = "wild";
    wild.optimizer.lr = 1e30;
    EXPECT_THAT(error_of<CheckFailure>([&] {
                    train_through(plan({dense, wild}));
                }),
                AllOf(HasSubstr("stage 'wild' diverged"), HasSubstr("00000012-dense.ckpt")));
    const Graph kept = load_newest_checkpoint(folder.path(), {}).value().graph;
    EXPECT_EQ(kept, train_through(plan({dense})).graph);
}

TEST_P(Training, BatchNormNeedsSomethingToNormalise) {
    StageSettings single = dense;
    single.batch = 1;
    EXPECT_THAT(error_of([&] { plan({single}); }), HasSubstr("layer 'norm': batch norm needs"));
}

TEST_P(Training, AccuracyCountsEachSampleOnce) {
    Graph always_one = graph;
    always_one.constants["c.bias"].values[1] = 1000;
    EXPECT_EQ(accuracy_metric.of(evaluate(device, always_one, easy_data(67))), 14.0 / 67);
}

TEST_P(Training, MasksAndRegressionAreScoredAsDefined) {
    const Graph same = GraphBuilder({1, 3, 4}, 1).add("same", Relu{}).finish();
    const Array x = floats_of({{1, 3, 4}, {1, 1, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0}});
    // The classes found are 0 0 1 0, and nothing has or gets class 2.
    const Dataset masks(x, Array{"masks", {1, 4}, {}, {0, 1, 1, 9}}, {.ignore_label = 9},
                        {.inputs = {{1, 3, 4}}});
    EXPECT_EQ(evaluate(device, same, masks),
              (Scores{.accuracy = Score{2.0 / 3}, .mean_iou = Score{0.5}}));

    const Dataset values(x, floats_of(filled({1, 3, 4}, 0)), {}, {.inputs = {{1, 3, 4}}});
    const Graph capped =
        GraphBuilder({1, 3, 4}, 1).add("capped", Unary{Unary::clip, 0, 0.75F}).finish();
    EXPECT_EQ(evaluate(device, capped, values),
              Scores{.rmse = Score{std::sqrt(4 * 0.75 * 0.75 / 12)}});
}

TEST_P(Training, ClassesNeedAClassifier) {
    const Graph image = GraphBuilder({1, 20}, 1).add("rows", Reshape{{0, 5, 4}}).finish();
    Dataset labelled = data;
    EXPECT_THAT(error_of([&] { check_data(image, labelled); }), HasSubstr("batch x classes"));
}

const std::filesystem::path version_1 =
    std::filesystem::path(__FILE__).parent_path().parent_path() / "version_1.ckpt";

TEST_P(Training, ACheckpointKeepsItsTuning) {
    TrainingState state{graph};
    state.tuning = {"a device",
                    gemm_parameters(device),
                    {{"one", ConvMethod::library}, {"two", ConvMethod::fused}}};
    EXPECT_EQ(parse_checkpoint(serialize_checkpoint(state), "x").tuning, state.tuning);
    const auto open = [&] { parse_checkpoint(serialize_checkpoint(state), "x"); };
    state.tuning.gemm["Xgemm"]["MWG"] = 0;
    EXPECT_THAT(error_of(open), ::testing::HasSubstr("tuning of CLBlast"));
    state.tuning.gemm["Xgemm"].erase("MWG");
    EXPECT_THAT(error_of(open), ::testing::HasSubstr("tuning of CLBlast"));
}

// The file is what the first release wrote. It must never be generated again.
TEST(Checkpoint, Version1OpensWhole) {
    const TrainingState state = parse_checkpoint(read_file(version_1), version_1);
    EXPECT_EQ(state.graph.nodes.size(), 5);
    EXPECT_EQ(count_zeros(state.graph.constants.at("linear2.weight")), 8);
    EXPECT_EQ(state.masks, masks_from_zeros(state.graph));
    EXPECT_NE(state.data_fingerprint, 0);
    EXPECT_NE(state.start_fingerprint, 0);
    EXPECT_EQ(state.results.size(), 1);
    EXPECT_TRUE(state.results.at(0).scores.accuracy);
    EXPECT_EQ(state.history.size(), 2);
    EXPECT_EQ(state.progress.iteration, 4);
    EXPECT_EQ(state.progress.pruning, (PruningProgress{2, false}));
    EXPECT_EQ(state.progress.moments.first.at("linear2.weight").size(), 16);
    EXPECT_EQ(state.progress.moments.second.size(), 7);
}

TEST(Checkpoint, AnyTruncationOrFlippedBitIsRefused) {
    const std::string bytes = read_file(version_1);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        ASSERT_THAT(error_of([&] { parse_checkpoint(bytes.substr(0, at), "cut.ckpt"); }),
                    HasSubstr("cut.ckpt: the checkpoint is truncated"))
            << at;
        std::string damaged = bytes;
        damaged[at] = static_cast<char>(damaged[at] ^ 1);
        ASSERT_THAT(error_of([&] { parse_checkpoint(damaged, "bad.ckpt"); }),
                    HasSubstr("bad.ckpt: "))
            << at;
    }
}

TEST(Checkpoint, ResumingPassesOverDamageButNotOverALaterVersion) {
    const ScratchFolder folder;
    std::string bytes = read_file(version_1);
    folder.write("00000008.ckpt", bytes);
    folder.write("00000012.ckpt", bytes.substr(0, 100));
    std::vector<std::string> skipped;
    EXPECT_TRUE(load_newest_checkpoint(
        folder.path(), [&](const std::string& error) { skipped.push_back(error); }));
    EXPECT_THAT(skipped, ElementsAre(HasSubstr("00000012.ckpt")));

    bytes[22] = 2;  // The version, after the magic and its own tag.
    folder.write("00000016.ckpt", bytes);
    EXPECT_THAT(error_of([&] { load_newest_checkpoint(folder.path(), {}); }),
                HasSubstr("format version 2"));
}

}  // namespace
}  // namespace espalier
