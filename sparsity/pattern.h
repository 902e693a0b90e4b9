// The shapes in which weights are pruned.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace espalier {

struct Pattern {
    enum Kind { unstructured, blocks, filters, n_of_m };

    constexpr Pattern(Kind which = unstructured) : kind(which) {}
    Pattern(std::int64_t n, std::int64_t m) : kind(n_of_m), kept(n), run(m) {}

    static constexpr Pattern in_blocks(std::int64_t outputs, std::int64_t inputs) {
        Pattern pattern(outputs * inputs > 1 ? blocks : unstructured);
        pattern.outputs = outputs;
        pattern.inputs = inputs;
        return pattern;
    }

    Kind kind;
    /// For N:M, `kept` weights stay in each `run` of input channels.
    std::int64_t kept = 0;
    std::int64_t run = 0;
    /// The weights of this many output and input channels, at one tap, go together.
    std::int64_t outputs = 1;
    std::int64_t inputs = 1;

    /// The zeros that N:M ends with.
    double fixed_sparsity() const {
        return static_cast<double>(run - kept) / static_cast<double>(run);
    }

    bool operator==(const Pattern&) const = default;
};

inline constexpr Pattern block4_pattern = Pattern::in_blocks(4, 1);

/// In weights.
inline constexpr std::int64_t largest_block = 64;

/// "block4", "1x4", "2:4".
std::string name_of(const Pattern& pattern);

/// The inverse, in any letter case. Throws InputError.
Pattern parse_pattern(std::string_view word);

}  // namespace espalier
