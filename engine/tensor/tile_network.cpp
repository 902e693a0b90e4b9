#include "engine/tensor/tile_network.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace espalier {
namespace {

/// After Adams (2021): what all the windows of a group have in common is merged once, and cut to
/// the values that could still be a median. Then each half of the group adds the rows that it has.
class TileNetworkWriter {
public:
    TileNetworkWriter(const Planes& planes, std::int64_t tile)
        : y_(planes.y),
          width_(planes.x.kernel),
          inputs_(((tile - 1) * y_.stride + y_.kernel) * width_) {
        solve(0, tile, {.rank = (planes.taps() - 1) / 2, .unseen = planes.taps()});
    }

    /// Without the steps that no median depends on.
    TileNetwork write() const {
        std::vector<bool> live(inputs_ + steps_.size());
        for (const Wire median : medians_) live[median] = true;
        for (Wire wire = std::ssize(live) - 1; wire >= inputs_; --wire) {
            if (live[wire]) live[steps_[wire - inputs_].a] = live[steps_[wire - inputs_].b] = true;
        }
        TileNetwork network{inputs_};
        std::vector<Wire> renumbered(live.size());
        std::iota(renumbered.begin(), renumbered.end(), 0);
        for (Wire wire = inputs_; wire < std::ssize(live); ++wire) {
            if (!live[wire]) continue;
            const Step& step = steps_[wire - inputs_];
            renumbered[wire] = inputs_ + std::ssize(network.steps);
            network.steps.push_back({step.larger, renumbered[step.a], renumbered[step.b]});
        }
        for (const Wire median : medians_) network.medians.push_back(renumbered[median]);
        return network;
    }

private:
    /// An input, or past those, the result of a step.
    using Wire = std::int64_t;
    using Sorted = std::vector<Wire>;
    using Step = TileNetwork::Step;

    /// What is left of the input rows [top, bottom). The median has `rank` among these values and
    /// the `unseen` ones together.
    struct Candidates {
        Sorted values;
        std::int64_t top = 0;
        std::int64_t bottom = 0;
        std::int64_t rank = 0;
        std::int64_t unseen = 0;
    };

    void append_in_order(Sorted& list, Wire a, Wire b) {
        for (const bool larger : {false, true}) {
            list.push_back(inputs_ + std::ssize(steps_));
            steps_.push_back({larger, a, b});
        }
    }

    static Sorted every_other(const Sorted& list, std::size_t first) {
        Sorted taken;
        for (std::size_t i = first; i < list.size(); i += 2) taken.push_back(list[i]);
        return taken;
    }

    /// Batcher's odd-even merge, for any two lengths.
    Sorted merge(const Sorted& a, const Sorted& b) {
        if (a.empty() || b.empty()) return a.empty() ? b : a;
        Sorted merged;
        if (a.size() + b.size() == 2) {
            append_in_order(merged, a[0], b[0]);
            return merged;
        }
        const Sorted even = merge(every_other(a, 0), every_other(b, 0));
        const Sorted odd = merge(every_other(a, 1), every_other(b, 1));
        merged.push_back(even[0]);
        for (std::size_t i = 0; i < odd.size() || i + 1 < even.size(); ++i) {
            if (i < odd.size() && i + 1 < even.size())
                append_in_order(merged, odd[i], even[i + 1]);
            else
                merged.push_back(i < odd.size() ? odd[i] : even[i + 1]);
        }
        return merged;
    }

    /// The inputs [first, last), split between rows while there are several.
    Sorted sort(Wire first, Wire last) {
        if (last - first <= 1) return Sorted(last - first, first);
        if (const auto known = sorted_.find({first, last}); known != sorted_.end())
            return known->second;
        const std::int64_t unit = last - first > width_ ? width_ : 1;
        const Wire middle = first + (last - first) / unit / 2 * unit;
        const Sorted before = sort(first, middle);
        return sorted_[{first, last}] = merge(before, sort(middle, last));
    }

    void add_rows(Candidates& so_far, std::int64_t top, std::int64_t bottom) {
        const Sorted more = sort(top * width_, bottom * width_);
        const Sorted all = merge(so_far.values, more);
        so_far.unseen -= std::ssize(more);
        const std::int64_t too_small = std::max<std::int64_t>(0, so_far.rank - so_far.unseen);
        so_far.values.assign(
            all.begin() + too_small,
            all.begin() + std::min<std::int64_t>(std::ssize(all), so_far.rank + 1));
        so_far.rank -= too_small;
    }

    /// Finds the medians of the windows [first, last).
    void solve(std::int64_t first, std::int64_t last, Candidates shared) {
        const std::int64_t top = (last - 1) * y_.stride;
        const std::int64_t bottom = first * y_.stride + y_.kernel;
        if (top < bottom) {
            if (shared.values.empty()) {
                // Merging the last row on its own is cheaper: only one value of it is wanted.
                shared.top = top;
                shared.bottom = last - first == 1 ? bottom - 1 : bottom;
                add_rows(shared, shared.top, shared.bottom);
            }
            add_rows(shared, top, std::exchange(shared.top, top));
            add_rows(shared, std::exchange(shared.bottom, bottom), bottom);
        }
        if (last - first == 1) return medians_.push_back(shared.values.at(0));
        solve(first, (first + last) / 2, shared);
        solve((first + last) / 2, last, shared);
    }

    WindowAxis y_;
    std::int64_t width_;
    std::int64_t inputs_;
    std::vector<Step> steps_;
    std::map<std::pair<Wire, Wire>, Sorted> sorted_;
    std::vector<Wire> medians_;
};

}  // namespace

TileNetwork tile_network(const Planes& planes, std::int64_t tile) {
    return TileNetworkWriter(planes, tile).write();
}

}  // namespace espalier
