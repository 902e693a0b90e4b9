// An optimiser's state, on the host.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace espalier {

/// Values for some of a graph's constants, by name.
using NamedValues = std::map<std::string, std::vector<float>>;

/// An optimiser's running averages. Empty means all zero.
struct Moments {
    NamedValues first;
    NamedValues second;
    /// In an int8 model: the weights as the optimiser moves them, between the levels. Empty means
    /// on them.
    NamedValues unrounded;

    bool operator==(const Moments&) const = default;
};

}  // namespace espalier
