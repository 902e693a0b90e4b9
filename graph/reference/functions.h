// The meaning of the operators that work element by element, for one element.
#pragma once

#include "graph/operators/arithmetic.h"

namespace espalier {

double apply(const Unary& op, double x);
double apply(const Binary& op, double a, double b);

}  // namespace espalier
