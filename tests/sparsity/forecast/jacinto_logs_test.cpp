// The preset against the logs of TI's own training runs.
#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "base/files.h"
#include "formats/caffe.h"
#include "tests/sparsity/fixtures.h"

namespace espalier {
namespace {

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

    Forecast cityscapes() const {
        const Graph graph = read_caffe(folder_ / "jacinto/cityscapes/train.prototxt").graph;
        const SparsitySettings solver{
            .target = 0.8, .preset = Preset::jacinto, .start_iter = 1000, .start_factor = 0.6};
        return forecast(plan_pruning(graph, solver, 60000), {});
    }

    Forecast voc(double target = 0.7) const {
        const CaffeOptions heads{.outputs = {"mbox_loc", "mbox_conf"}};
        const Graph graph = read_caffe(folder_ / "jacinto/voc/deploy.prototxt", heads).graph;
        const SparsitySettings solver{.target = target,
                                      .preset = Preset::jacinto,
                                      .step_iter = 2000,
                                      .start_factor = 0.25,
                                      .step_factor = 0.05};
        return forecast(plan_pruning(graph, solver, 120000), {});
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

TEST_F(JacintoLog, VocHasACeilingBelowItsTarget) {
    const Forecast told = voc();
    EXPECT_FALSE(told.reachable);
    EXPECT_NEAR(told.sparsity, 0.661, 0.0005);
    EXPECT_THAT(told.explanation,
                AllOf(HasSubstr("last factor is 0.8, which gives at most 0.661"),
                      HasSubstr("never pruned: ctx_output1,"),
                      HasSubstr("half the factor: conv1a,"), HasSubstr("set target to 0.66,")));
    EXPECT_TRUE(voc(0.66).reachable);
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
