// Assertions that many tests share.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"
#include "graph/tensor/tensor.h"

namespace espalier {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The message of the `Expected` that `work` throws. Fails the test if it throws nothing.
template <class Expected = InputError, class Work>
std::string error_of(Work work) {
    try {
        work();
    } catch (const Expected& error) {
        return error.what();
    }
    ADD_FAILURE() << "nothing was thrown";
    return {};
}

inline ::testing::AssertionResult close_to(const Tensor& actual, const Tensor& expected,
                                           double tolerance = 1e-5) {
    const double error = relative_error(actual, expected);
    if (error <= tolerance) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure()
           << "relative error " << error << " is over " << tolerance << "; shapes "
           << format_shape(actual.shape) << " and " << format_shape(expected.shape);
}

}  // namespace espalier
