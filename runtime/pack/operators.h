// An operator as a pack stores it: a kind, and named lists of numbers.
#pragma once

#include <map>
#include <string>

#include "graph/operators/operators.h"

namespace espalier {

struct StoredAttribute {
    Shape integers;
    std::vector<float> reals;
};

struct StoredOperator {
    std::string kind;
    std::map<std::string, StoredAttribute> attributes;
};

StoredOperator store_operator(Operator op);

/// An attribute that is missing keeps its default. Throws InputError for an unknown kind, attribute
/// or choice.
Operator restore_operator(StoredOperator stored);

}  // namespace espalier
