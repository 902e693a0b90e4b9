// A pack that is open on a device, and can prove its outputs there.
#pragma once

#include "graph/reference/reference.h"
#include "runtime/pack/pack.h"
#include "runtime/session.h"

namespace espalier {

struct Discrepancy {
    /// A `relative_error`.
    double error = 0;
    /// Where it is, unless that is in the model's outputs.
    std::optional<std::string> layer;
    /// For integer kernels it is 0.
    double limit = reference_tolerance;

    bool passes() const { return error <= limit; }
};

class CheckedSession {
public:
    CheckedSession(Engine& engine, Pack pack, bool skip_zeros = true);

    Session& session() { return session_; }
    const std::vector<TestCase>& tests() const { return tests_; }

    /// The worst in any of `runs`, which the session gave for the inputs of `test`.
    ///
    /// Integer kernels give the reference's very bytes. But where a model rounds a sum of floats,
    /// one that is a hair off can go to the next level, and later layers spread that. If the
    /// outputs differ, each kernel is then given the reference's inputs instead, and `runs` need
    /// only be what those kernels make together.
    Discrepancy check(const TestCase& test, const std::vector<std::vector<Tensor>>& runs,
                      const Notify& notify = quietly);

private:
    const Graph& source() const { return unfolded_ ? *unfolded_ : session_.graph(); }
    Discrepancy check_each_layer(const TestCase& test, const Notify& notify);

    std::vector<TestCase> tests_;
    /// The pack's graph, if the session's is another.
    std::optional<Graph> unfolded_;
    Session session_;
};

/// "at 1x3x8x8 the outputs of layer 'conv' differ from the reference by ...".
std::string describe_discrepancy(const Shape& input, const Discrepancy& found);

}  // namespace espalier
