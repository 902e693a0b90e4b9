// Every engine, for the tests that all of them must pass. A new engine adds its rows here.
#pragma once

#include "kernels_cpu/native_engine.h"
#include "tests/support/devices.h"

namespace espalier {

struct EngineUnderTest {
    std::string name;
    std::function<Engine&()> open;
};

/// Three threads divide nothing evenly.
inline std::vector<EngineUnderTest> native_engines() {
    std::vector<EngineUnderTest> rows;
    for (const InstructionSet& set : instruction_sets()) {
        rows.push_back(
            {std::string(set.name), [set, engine = std::shared_ptr<Engine>()]() mutable -> Engine& {
                 if (!engine) engine = std::make_shared<NativeEngine>(3, set);
                 return *engine;
             }});
    }
    return rows;
}

inline std::vector<EngineUnderTest> engines_under_test() {
    std::vector<EngineUnderTest> rows = native_engines();
    rows.push_back({"vector", []() -> Engine& { return test_device(KernelShape::vector); }});
    rows.push_back({"wide", []() -> Engine& { return test_device(KernelShape::wide); }});
    return rows;
}

class OnEveryEngine : public ::testing::TestWithParam<EngineUnderTest> {
protected:
    Engine& engine = GetParam().open();
    Random random{7};
};

#define RUN_ON_EVERY_ENGINE(Suite)                                               \
    INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(engines_under_test()), \
                             [](const auto& row) { return row.param.name; })

}  // namespace espalier
