// The shapes in which weights are pruned.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace espalier {

struct Pattern {
    enum Kind { unstructured, block4, filters, n_of_m };

    Pattern(Kind which = unstructured) : kind(which) {}
    Pattern(std::int64_t n, std::int64_t m) : kind(n_of_m), kept(n), run(m) {}

    Kind kind;
    /// For N:M, `kept` weights stay in each `run` of input channels.
    std::int64_t kept = 0;
    std::int64_t run = 0;

    /// The zeros that N:M ends with.
    double fixed_sparsity() const {
        return static_cast<double>(run - kept) / static_cast<double>(run);
    }

    bool operator==(const Pattern&) const = default;
};

/// "block4", "2:4".
std::string name_of(const Pattern& pattern);

/// The inverse, in any letter case. Throws InputError.
Pattern parse_pattern(std::string_view word);

}  // namespace espalier
