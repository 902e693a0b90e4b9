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
    TileNetworkWriter(const Planes& planes, std::int64_t tile, std::int64_t longest)
        : y_(planes.y),
          width_(planes.x.kernel),
          longest_(longest),
          inputs_(((tile - 1) * y_.stride + y_.kernel) * width_),
          wires_(inputs_) {
        solve(0, tile, {.rank = (planes.taps() - 1) / 2, .unseen = planes.taps()});
    }

    /// Without the steps that no median depends on.
    TileNetwork write() const {
        TileNetwork network{inputs_, {}, medians_};
        std::vector<bool> live(wires_);
        for (const Wire median : medians_) live[median] = true;
        for (auto each = steps_.rbegin(); each != steps_.rend(); ++each) {
            Step step = *each;
            for (Wire& wire : step.made) wire = live[wire] ? wire : TileNetwork::unread;
            if (std::ranges::max(step.made) == TileNetwork::unread) continue;
            for (const Wire wire : step.a) live[wire] = true;
            for (const Wire wire : step.b) live[wire] = true;
            network.steps.push_back(std::move(step));
        }
        std::ranges::reverse(network.steps);
        return network;
    }

private:
    /// An input, or past those, a result of a step.
    using Wire = std::int64_t;
    using Sorted = TileNetwork::Wires;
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

    static Sorted run_of(Wire first, Wire last) {
        Sorted wires(last - first);
        std::iota(wires.begin(), wires.end(), first);
        return wires;
    }

    Sorted add_step(Step::Kind kind, const Sorted& a, const Sorted& b) {
        const Wire first = wires_;
        wires_ += kind == Step::select ? 1 : std::ssize(a) + std::ssize(b);
        steps_.push_back({kind, a, b, run_of(first, wires_)});
        return steps_.back().made;
    }

    static Sorted every_other(const Sorted& list, std::size_t first) {
        Sorted taken;
        for (std::size_t i = first; i < list.size(); i += 2) taken.push_back(list[i]);
        return taken;
    }

    /// Batcher's odd-even merge, for any two lengths.
    Sorted merge(const Sorted& a, const Sorted& b) {
        if (a.empty() || b.empty()) return a.empty() ? b : a;
        if (std::max(std::ssize(a), std::ssize(b)) <= longest_)
            return a.size() < b.size() ? add_step(Step::merge, b, a) : add_step(Step::merge, a, b);
        const Sorted even = merge(every_other(a, 0), every_other(b, 0));
        const Sorted odd = merge(every_other(a, 1), every_other(b, 1));
        Sorted merged{even[0]};
        for (std::size_t i = 0; i < odd.size() || i + 1 < even.size(); ++i) {
            if (i < odd.size() && i + 1 < even.size()) {
                for (const Wire wire : merge({odd[i]}, {even[i + 1]})) merged.push_back(wire);
            } else {
                merged.push_back(i < odd.size() ? odd[i] : even[i + 1]);
            }
        }
        return merged;
    }

    /// The value of that rank among both. It is the least, over the ways to take rank + 1 values
    /// from their starts, of the largest taken.
    Wire select(const Sorted& a, const Sorted& b, std::int64_t rank) {
        Sorted from_a, from_b;
        for (std::int64_t i = std::max<std::int64_t>(-1, rank - std::ssize(b));
             i <= rank && i < std::ssize(a); ++i) {
            from_a.push_back(i < 0 ? b[rank] : a[i]);
            from_b.push_back(i == rank ? a[i] : b[rank - 1 - i]);
        }
        return add_step(Step::select, from_a, from_b)[0];
    }

    /// Between rows, while there are several.
    Wire middle_of(Wire first, Wire last) const {
        const std::int64_t unit = last - first > width_ ? width_ : 1;
        return first + (last - first) / unit / 2 * unit;
    }

    /// The inputs [first, last).
    Sorted sort(Wire first, Wire last) {
        if (last == first || (last - first == 1 && longest_ == 1)) return run_of(first, last);
        if (const auto known = sorted_.find({first, last}); known != sorted_.end())
            return known->second;
        if (last - first <= longest_)
            return sorted_[{first, last}] = add_step(Step::sort, run_of(first, last), {});
        const Sorted before = sort(first, middle_of(first, last));
        return sorted_[{first, last}] = merge(before, sort(middle_of(first, last), last));
    }

    void add_inputs(Candidates& so_far, Wire first, Wire last) {
        if (first == last) return;
        if (longest_ > 1 && last - first == so_far.unseen) {
            const Wire middle = so_far.values.empty() ? middle_of(first, last) : first;
            add_inputs(so_far, first, middle);
            so_far.values = {select(so_far.values, sort(middle, last), so_far.rank)};
            return;
        }
        const Sorted all = merge(so_far.values, sort(first, last));
        so_far.unseen -= last - first;
        const std::int64_t too_small = std::max<std::int64_t>(0, so_far.rank - so_far.unseen);
        so_far.values.assign(
            all.begin() + too_small,
            all.begin() + std::min<std::int64_t>(std::ssize(all), so_far.rank + 1));
        so_far.rank -= too_small;
    }

    void add_rows(Candidates& so_far, std::int64_t top, std::int64_t bottom) {
        add_inputs(so_far, top * width_, bottom * width_);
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
    std::int64_t longest_;
    std::int64_t inputs_;
    std::int64_t wires_;
    std::vector<Step> steps_;
    std::map<std::pair<Wire, Wire>, Sorted> sorted_;
    std::vector<Wire> medians_;
};

}  // namespace

TileNetwork tile_network(const Planes& planes, std::int64_t tile, std::int64_t longest) {
    return TileNetworkWriter(planes, tile, longest).write();
}

}  // namespace espalier
