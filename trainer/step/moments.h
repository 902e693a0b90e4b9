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

    bool operator==(const Moments&) const = default;
};

}  // namespace espalier
