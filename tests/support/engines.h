// Every engine, for the tests that all of them must pass. A new engine adds its rows here.
#pragma once

#include "tests/support/devices.h"

namespace espalier {

struct EngineUnderTest {
    const char* name;
    Engine& (*open)();
};

inline constexpr std::array<EngineUnderTest, 2> engines_under_test{{
    {"vector", []() -> Engine& { return test_device(KernelShape::vector); }},
    {"wide", []() -> Engine& { return test_device(KernelShape::wide); }},
}};

class OnEveryEngine : public ::testing::TestWithParam<EngineUnderTest> {
protected:
    Engine& engine = GetParam().open();
    Random random{7};
};

#define RUN_ON_EVERY_ENGINE(Suite)                                             \
    INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(engines_under_test), \
                             [](const auto& row) { return std::string(row.param.name); })

}  // namespace espalier
