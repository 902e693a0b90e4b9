#include "sparsity/pruning/projection.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/arithmetic.h"
#include "sparsity/tally.h"

namespace espalier {

Projection::Projection(PlannedLayer layer, const Pattern& pattern, Scope scope, Mask start)
    : layer_(std::move(layer)),
      pattern_(pattern),
      by_rows_(scope == Scope::channel && pattern.kind != Pattern::n_of_m),
      start_(std::move(start)) {
    for (const Row& row : rows_of(layer_, pattern)) {
        for (const Block& block : blocks_of(layer_, pattern, row)) {
            blocks_.push_back(block);
            std::uint8_t& live = live_.emplace_back();
            for_each_weight(layer_, block, [&](std::int64_t index) { live += start_[index]; });
        }
    }
}

const Mask& Projection::prune(std::span<const float> worth, double share) {
    mask_ = start_;
    worths_.resize(blocks_.size());
    threshold_ = 0;
    const std::int64_t length = blocks_in_row(layer_, pattern_);
    std::int64_t weights = 0;
    std::int64_t zeros = 0;
    for (std::size_t row = 0; row < blocks_.size() / length; ++row) {
        add_candidates(row, worth);
        const std::int64_t size = blocks_[row * length].channels * layer_.filter_size;
        const auto live = std::span(live_).subspan(row * length, length);
        weights += size;
        zeros += size - std::reduce(live.begin(), live.end(), std::int64_t{0});
        if (!by_rows_) continue;
        prune_candidates(count_up(share, weights) - zeros);
        weights = zeros = 0;
    }
    // Under N:M all the candidates go in the end, whatever zeros there are elsewhere.
    prune_candidates(pattern_.kind == Pattern::n_of_m
                         ? count_up(share / pattern_.fixed_sparsity(), std::ssize(candidates_))
                         : count_up(share, weights) - zeros);
    return mask_;
}

void Projection::nearness(std::span<float> shares) const {
    const float threshold = by_rows_ || pattern_.kind == Pattern::n_of_m ? 0 : threshold_;
    for (std::size_t number = 0; number < blocks_.size(); ++number) {
        const float share = threshold < worths_[number] ? threshold / worths_[number] : 1;
        for_each_weight(layer_, blocks_[number], [&](std::int64_t i) { shares[i] = share; });
    }
}

void Projection::add_candidates(std::size_t row, std::span<const float> worth) {
    const auto add = [&](std::size_t number) {
        if (live_[number] == 0) return;
        float sum = 0;
        for_each_weight(layer_, blocks_[number],
                        [&](std::int64_t index) { sum += start_[index] != 0 ? worth[index] : 0; });
        const float mean = worths_[number] = sum / static_cast<float>(live_[number]);
        candidates_.push_back(Key{std::bit_cast<std::uint32_t>(mean)} << 32 | number);
    };
    const auto spare_best = [&](std::ptrdiff_t since, std::int64_t count) {
        for (; count > 0 && std::ssize(candidates_) > since; --count) {
            *std::max_element(candidates_.begin() + since, candidates_.end()) = candidates_.back();
            candidates_.pop_back();
        }
    };
    const std::int64_t length = blocks_in_row(layer_, pattern_);
    const bool in_runs = pattern_.kind == Pattern::n_of_m;
    const std::int64_t run = in_runs ? pattern_.run : length;
    const std::int64_t taps = in_runs ? layer_.taps() : 1;
    for (std::int64_t first = 0; first < length; first += run * taps) {
        for (std::int64_t tap = 0; tap < taps; ++tap) {
            const std::ptrdiff_t since = std::ssize(candidates_);
            for (std::int64_t i = 0; i < run; ++i) add(row * length + first + i * taps + tap);
            spare_best(since, in_runs ? pattern_.kept : 1);
        }
    }
}

void Projection::prune_candidates(std::int64_t weights) {
    // A block may be short or partly pruned, so one round may not be enough.
    for (std::span<Key> left = candidates_; weights > 0 && !left.empty();) {
        const std::int64_t count =
            std::min(divide_up(weights, pattern_.outputs * pattern_.inputs), std::ssize(left));
        std::ranges::nth_element(left, left.begin() + count);
        for (const Key key : left.first(count)) {
            const auto number = static_cast<std::uint32_t>(key);
            for_each_weight(layer_, blocks_[number], [&](std::int64_t index) { mask_[index] = 0; });
            weights -= live_[number];
            threshold_ = std::max(threshold_, worths_[number]);
        }
        left = left.subspan(count);
    }
    candidates_.clear();
}

}  // namespace espalier
