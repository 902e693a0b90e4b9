#include "sparsity/pruning/projection.h"

#include <algorithm>
#include <bit>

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
    runs_ = pattern.kind == Pattern::n_of_m ? BlockRuns{pattern.run, layer_.taps(), pattern.kept}
                                            : BlockRuns{blocks_in_row(layer_, pattern)};
    count_weights();
}

void Projection::count_weights() {
    for (std::int64_t run = 0; run < std::ssize(blocks_) / runs_.length; ++run) {
        if (by_rows_ || counts_.empty()) counts_.emplace_back();
        Count& count = counts_.back();
        std::int64_t live = 0;
        for (std::int64_t i = 0; i < runs_.length; ++i) live += live_[runs_.block(run, i)];
        if (pattern_.kind == Pattern::n_of_m) {
            count.weights += std::max<std::int64_t>(live - runs_.kept, 0);
        } else {
            const std::int64_t size = blocks_[runs_.block(run, 0)].channels * layer_.filter_size;
            count.weights += size;
            count.zeros += size - live;
        }
    }
}

std::vector<std::int64_t> Projection::weights_to_prune(double share) const {
    if (pattern_.kind == Pattern::n_of_m) share /= pattern_.fixed_sparsity();
    std::vector<std::int64_t> wanted;
    wanted.reserve(counts_.size());
    for (const auto& [weights, zeros] : counts_) wanted.push_back(count_up(share, weights) - zeros);
    return wanted;
}

BlockLists Projection::lists() const {
    BlockLists lists{std::vector<std::int32_t>(start_.size(), -1), {}, {0}, runs_, has_threshold()};
    for (std::int32_t number = 0; number < std::ssize(blocks_); ++number) {
        for_each_weight(layer_, blocks_[number], [&](std::int64_t index) {
            if (start_[index] == 0) return;
            lists.block_of[index] = number;
            lists.members.push_back(static_cast<std::int32_t>(index));
        });
        lists.starts.push_back(static_cast<std::int32_t>(lists.members.size()));
    }
    return lists;
}

const Mask& Projection::prune(std::span<const float> worth, double share) {
    mask_ = start_;
    worths_.resize(blocks_.size());
    threshold_ = 0;
    const std::vector<std::int64_t> wanted = weights_to_prune(share);
    const std::size_t rows = blocks_.size() / blocks_in_row(layer_, pattern_);
    for (std::size_t row = 0; row < rows; ++row) {
        add_candidates(row, worth);
        if (by_rows_) prune_candidates(wanted[row]);
    }
    if (!by_rows_) prune_candidates(wanted[0]);
    return mask_;
}

void Projection::nearness(std::span<float> shares) const {
    const float threshold = has_threshold() ? threshold_ : 0;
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
    const std::int64_t runs = blocks_in_row(layer_, pattern_) / runs_.length;
    for (std::int64_t run = 0; run < runs; ++run) {
        const std::ptrdiff_t since = std::ssize(candidates_);
        const std::int64_t first = runs_.block(static_cast<std::int64_t>(row) * runs + run, 0);
        for (std::int64_t i = 0; i < runs_.length; ++i) add(first + i * runs_.step);
        spare_best(since, runs_.kept);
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
