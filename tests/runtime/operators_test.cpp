// The harness: every operator alone, on every engine, against the reference interpreter.
#include <set>

#include "graph/reference/reference.h"
#include "runtime/session.h"
#include "tests/support/engines.h"
#include "tests/support/expect.h"
#include "tests/support/operator_cases.h"

namespace espalier {
namespace {

class EveryOperator : public OnEveryEngine {
protected:
    void expect_reference_output(const Operator& op, const std::vector<Tensor>& values) {
        std::vector<Tensor> inputs;
        const Graph graph = graph_of(op, values, inputs);
        EXPECT_TRUE(
            close_to(Session(engine, graph).run(inputs)[0], run_reference(graph, inputs)[0]));
    }
};
RUN_ON_EVERY_ENGINE(EveryOperator);

TEST_P(EveryOperator, MatchesTheReference) {
    for (const OperatorCase& test : operator_cases()) {
        SCOPED_TRACE(test.label());
        expect_reference_output(test.op, test.values(random));
    }
}

TEST_P(EveryOperator, TiesInfinitiesAndNanAreAsInTheReference) {
    const Tensor odd{{3, 4},
                     {1, 2, 2, 0, -INFINITY, NAN, 100, NAN, -100, -INFINITY, INFINITY, -0.0F}};
    const Tensor other{{4}, {1, NAN, 3, -1}};
    for (const Unary& op : unary_operators) {
        SCOPED_TRACE(type_name(op));
        expect_reference_output(op, {odd});
    }
    for (const auto function : {Binary::min, Binary::max, Binary::div})
        expect_reference_output(Binary{function}, {odd, other});
    expect_reference_output(Binary{Binary::pow}, {{{3}, {-2, -3, 0}}, {{3}, {2, 3, 0}}});
    for (const bool last : {false, true}) expect_reference_output(ArgMax{1, true, last}, {odd});
    expect_reference_output(GlobalMaxPool{}, {{{1, 3, 4}, odd.values}});
    expect_reference_output(Softmax{}, {{{2, 3}, {1000, 1001, -INFINITY, -1000, 0, 5}}});
}

TEST(OperatorCases, LeaveOutNoOperatorAndNoFunction) {
    std::set<std::size_t> operators;
    std::set<std::string_view> names;
    for (const OperatorCase& test : operator_cases()) {
        operators.insert(test.op.index());
        names.insert(type_name(test.op));
    }
    for (std::size_t i = 0; i < std::variant_size_v<Operator>; ++i)
        EXPECT_TRUE(operators.contains(i))
            << "operator_cases.cpp has no case of operator " << i << " of `Operator`";
    EXPECT_THAT(names, ::testing::IsSupersetOf(Unary::types.words));
    EXPECT_THAT(names, ::testing::IsSupersetOf(Binary::types.words));
}

}  // namespace
}  // namespace espalier
