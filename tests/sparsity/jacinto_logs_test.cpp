// The preset against the logs of TI's own training runs. Only the convolutions' shapes matter.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "base/files.h"
#include "tests/sparsity/fixtures.h"

namespace espalier {
namespace {

void conv(Graph& graph, const std::string& name, std::int64_t inputs, std::int64_t outputs,
          std::int64_t side, std::int64_t groups = 1) {
    append_layer(graph, name, filled({outputs, inputs / groups, side, side}, 1), groups);
}

Graph jacintonet() {
    Graph graph;
    conv(graph, "conv1a", 3, 32, 5);
    conv(graph, "conv1b", 32, 32, 3, 4);
    for (int level = 2, channels = 64; level <= 5; ++level, channels *= 2) {
        conv(graph, fmt::format("res{}a_branch2a", level), channels / 2, channels, 3);
        conv(graph, fmt::format("res{}a_branch2b", level), channels, channels, 3, 4);
    }
    return graph;
}

Forecast cityscapes() {
    Graph graph = jacintonet();
    conv(graph, "out5a", 512, 64, 3, 2);
    conv(graph, "out3a", 128, 64, 3, 2);
    for (int i = 1; i <= 4; ++i) conv(graph, fmt::format("ctx_conv{}", i), 64, 64, 3);
    conv(graph, "ctx_final", 64, 8, 3);
    const SparsitySettings solver{
        .target = 0.8, .preset = Preset::jacinto, .start_iter = 1000, .start_factor = 0.6};
    return forecast(plan_pruning(graph, solver, 60000), {});
}

Forecast voc(double target = 0.7) {
    constexpr std::int64_t classes = 21;
    Graph graph = jacintonet();
    int head = 0;
    for (const std::int64_t priors : {4, 6, 6, 6, 4, 4}) {
        const std::string name = fmt::format("ctx_output{}", ++head);
        conv(graph, name, head == 1 ? 128 : 512, 256, 1);
        conv(graph, name + "/loc", 256, priors * 4, 3);
        conv(graph, name + "/conf", 256, priors * classes, 3);
    }
    const SparsitySettings solver{.target = target,
                                  .preset = Preset::jacinto,
                                  .step_iter = 2000,
                                  .start_factor = 0.25,
                                  .step_factor = 0.05};
    return forecast(plan_pruning(graph, solver, 120000), {});
}

TEST(JacintoVoc, HasACeilingBelowItsTarget) {
    const Forecast told = voc();
    EXPECT_FALSE(told.reachable);
    EXPECT_NEAR(told.sparsity, 0.661, 0.0005);
    EXPECT_THAT(told.explanation,
                AllOf(HasSubstr("last factor is 0.8, which gives at most 0.661"),
                      HasSubstr("never pruned: ctx_output1,"),
                      HasSubstr("half the factor: conv1a,"), HasSubstr("set target to 0.66,")));
    EXPECT_TRUE(voc(0.66).reachable);
}

class JacintoLog : public ::testing::Test {
protected:
    void SetUp() override {
        const char* folder = std::getenv("ESPALIER_REFERENCE_DATA");
        if (folder == nullptr) GTEST_SKIP() << "ESPALIER_REFERENCE_DATA is not set";
        folder_ = folder;
    }

    std::vector<PruningStep> logged_steps(const char* run) const {
        std::string text = read_file(folder_ / "jacinto" / run / "steps.csv");
        std::ranges::replace(text, ',', ' ');
        std::istringstream rows(text.substr(text.find('\n')));
        std::vector<PruningStep> steps;
        for (PruningStep step; rows >> step.iteration >> step.factor >> step.sparsity;) {
            steps.push_back(step);
        }
        return steps;
    }

private:
    std::filesystem::path folder_;
};

TEST_F(JacintoLog, CityscapesMatchesAtEveryStep) {
    const std::vector<PruningStep> log = logged_steps("cityscapes");
    const Forecast told = cityscapes();
    ASSERT_EQ(log.size(), 22);
    ASSERT_EQ(iterations_of(told.steps), iterations_of(log));
    for (std::size_t k = 0; k < log.size(); ++k) {
        EXPECT_NEAR(told.steps[k].factor, log[k].factor, 1e-5);
        EXPECT_NEAR(told.steps[k].sparsity, log[k].sparsity, 0.002);
    }
    EXPECT_TRUE(told.reachable);
}

TEST_F(JacintoLog, VocTakesTheSameStepsAndItsCapsKeepItUnderTheForecast) {
    const std::vector<PruningStep> log = logged_steps("voc");
    const Forecast told = voc();
    ASSERT_EQ(iterations_of(told.steps), iterations_of(log));
    for (std::size_t k = 0; k < log.size(); ++k) {
        EXPECT_NEAR(told.steps[k].factor, log[k].factor, 1e-5);
        EXPECT_GT(told.steps[k].sparsity, log[k].sparsity);
    }
}

}  // namespace
}  // namespace espalier
