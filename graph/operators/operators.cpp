#include "graph/operators/operators.h"

namespace espalier {
namespace {

struct TypeName {
    std::string_view operator()(const Unary& op) const { return Unary::types.of(op.function); }
    std::string_view operator()(const Binary& op) const { return Binary::types.of(op.function); }
    std::string_view operator()(const Reduce& op) const { return Reduce::types.of(op.function); }
    std::string_view operator()(const Softmax& op) const {
        return op.log ? "LogSoftmax" : "Softmax";
    }
    std::string_view operator()(const auto& op) const { return op.type; }
};

}  // namespace

Role declared_role(const Operator& op, std::size_t input) {
    if (input == 0) return Role::activation;
    if (std::holds_alternative<BatchNorm>(op)) return input < 3 ? Role::parameter : Role::statistic;
    if (const auto* binary = std::get_if<Binary>(&op))
        return binary->function == Binary::prelu ? Role::parameter : Role::activation;
    const bool joins = std::holds_alternative<Concat>(op) || std::holds_alternative<MatMul>(op);
    return joins ? Role::activation : Role::parameter;
}

bool reshapes(const Operator& op) {
    return std::visit([]<class Op>(const Op&) { return Reshaping<Op>; }, op);
}

bool only_moves(const Operator& op) {
    return std::visit([]<class Op>(const Op&) { return Reshaping<Op> || Viewing<Op>; }, op);
}

std::string_view type_name(const Operator& op) {
    return std::visit(TypeName{}, op);
}

}  // namespace espalier
