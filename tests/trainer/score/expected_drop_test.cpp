#include "trainer/score/expected_drop.h"

#include <gtest/gtest.h>

#include <cmath>

#include "graph/builder.h"
#include "kernels_cpu/native_engine.h"

namespace espalier {
namespace {

/// Two logits a sample, and then two errors.
Dataset samples_of(const std::vector<float>& values) {
    const std::string bytes(reinterpret_cast<const char*>(values.data()),
                            values.size() * sizeof(float));
    return {Array{"x", {std::ssize(values) / 4, 4}, {ElementKind::real, 4}, bytes},
            std::nullopt,
            {},
            {.inputs = {{1, 4}}}};
}

/// It gives the logits, and `share` of the errors.
Graph model_with(float share) {
    GraphBuilder builder({1, 4}, 1);
    builder.linear("linear", 2, false).constant(0).values = {1, 0, share, 0, 0, 1, 0, share};
    return builder.finish();
}

double drop_on(const std::vector<float>& values, float share) {
    NativeEngine engine(1);
    const Graph source = model_with(0);
    return expected_drop(engine, model_with(share), samples_of(values), {&source, Task::classes})
        .value()
        .value;
}

TEST(ExpectedDrop, AChangedDecisionCostsTheGapBetweenTheSourcesChances) {
    // The first of two samples is turned right round: from 3:1 to 1:3.
    const float odds = std::log(3.0F);
    EXPECT_NEAR(drop_on({odds, 0, -odds, odds, 0, 5, 0, 0}, 1), (0.75 - 0.25) / 2, 1e-6);
    EXPECT_EQ(drop_on({odds, 0, -odds, odds, 0, 5, 0, 0}, 0), 0);
}

TEST(ExpectedDrop, AModelThatGivesNanLosesAll) {
    EXPECT_NEAR(drop_on({9, 0, 1, 0, 0, 9, 1, 0}, NAN), 1, 1e-3);
}

TEST(ExpectedDrop, IsNearTheRealDropWhereTheChancesAreTrue) {
    Random random(2);
    std::vector<float> values;
    double lost = 0;
    double changed = 0;
    constexpr int count = 40'000;
    for (int i = 0; i < count; ++i) {
        const float logit = random.uniform(-6, 6);
        const float error = random.uniform(-1.5F, 1.5F);
        const bool label = random.uniform(0, 1) < 1 / (1 + std::exp(-logit));
        lost += ((logit > 0) == label ? 1 : 0) - ((logit + error > 0) == label ? 1 : 0);
        changed += (logit > 0) != (logit + error > 0) ? 1 : 0;
        values.insert(values.end(), {logit, 0, error, 0});
    }
    EXPECT_NEAR(drop_on(values, 1), lost / count, 0.003);
    EXPECT_GT(changed, 3 * lost);
}

}  // namespace
}  // namespace espalier
