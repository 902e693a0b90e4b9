#include "graph/operators.h"

namespace espalier {
namespace {

struct Roles {
    using List = std::vector<Role>;
    using enum Role;

    List operator()(const Conv&) const { return {activation, parameter, parameter}; }
    List operator()(const Linear&) const { return {activation, parameter, parameter}; }
    List operator()(const BatchNorm&) const {
        return {activation, parameter, parameter, statistic, statistic};
    }
    List operator()(const Relu&) const { return {activation}; }
    List operator()(const MaxPool&) const { return {activation}; }
    List operator()(const AveragePool&) const { return {activation}; }
    List operator()(const MedianPool&) const { return {activation}; }
    List operator()(const GlobalAveragePool&) const { return {activation}; }
    List operator()(const Flatten&) const { return {activation}; }
    List operator()(const Identity&) const { return {activation}; }
};

}  // namespace

std::vector<Role> input_roles(const Operator& op) {
    return std::visit(Roles{}, op);
}

}  // namespace espalier
