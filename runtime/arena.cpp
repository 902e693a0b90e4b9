#include "runtime/arena.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"

namespace espalier {

std::int64_t most_live(const std::vector<Life>& lives) {
    std::map<std::int64_t, std::int64_t> changes;
    for (const Life& life : lives) {
        changes[life.first] += life.bytes();
        changes[life.last + 1] -= life.bytes();
    }
    std::int64_t live = 0;
    std::int64_t most = 0;
    for (const auto& change : changes) most = std::max(most, live += change.second);
    return most;
}

Placement place_lives(const std::vector<Life>& lives, std::int64_t alignment,
                      std::int64_t page_limit) {
    std::vector<std::size_t> order(lives.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{},
                             [&](std::size_t i) { return lives[i].bytes(); });

    Placement placement{std::vector<Placement::Spot>(lives.size())};
    std::vector<std::multimap<std::int64_t, Life>> pages;
    const auto lowest_gap = [&](const std::multimap<std::int64_t, Life>& page, const Life& life) {
        std::int64_t offset = 0;
        for (const auto& [start, other] : page) {
            if (other.last < life.first || life.last < other.first) continue;
            if (offset + life.bytes() <= start) break;
            offset = std::max(offset, round_up(start + other.bytes(), alignment));
        }
        return offset;
    };
    for (const std::size_t i : order) {
        Placement::Spot& spot = placement.spots[i];
        for (; spot.page < pages.size(); ++spot.page) {
            spot.offset = lowest_gap(pages[spot.page], lives[i]);
            if (spot.offset + lives[i].bytes() <= page_limit) break;
        }
        if (spot.page == pages.size()) {
            spot.offset = 0;
            pages.emplace_back();
            placement.page_sizes.push_back(0);
        }
        pages[spot.page].emplace(spot.offset, lives[i]);
        std::int64_t& size = placement.page_sizes[spot.page];
        size = std::max(size, spot.offset + lives[i].bytes());
    }
    return placement;
}

std::vector<Buffer> Arena::place(const std::vector<Life>& lives,
                                 const std::function<void()>& let_go) {
    const DeviceInfo& device = engine_.info();
    // On a GPU tensors take turns in whole pages. With slices that overlap, NVIDIA's driver takes
    // several times as long to start a kernel, and crashes when they are released. An alignment
    // as large as a page leaves only its start. A CPU that runs the wide shape stands in for a GPU.
    const bool whole_pages = device.type == DeviceType::gpu || device.wide();
    const Placement placement =
        place_lives(lives, whole_pages ? device.max_buffer_bytes : device.alignment_bytes,
                    device.max_buffer_bytes);
    pages_.resize(std::max(pages_.size(), placement.page_sizes.size()));
    bytes_ = 0;
    for (std::size_t i = 0; i < placement.page_sizes.size(); ++i) {
        bytes_ += placement.page_sizes[i];
        if (pages_[i].bytes >= placement.page_sizes[i]) continue;
        let_go();
        pages_[i] = {};
        pages_[i] = engine_.allocate(placement.page_sizes[i], Element::int8);
    }
    std::vector<Buffer> buffers;
    for (const auto& [page, offset] : placement.spots) {
        const Life& life = lives[buffers.size()];
        const Buffer room =
            whole_pages ? pages_[page] : engine_.slice(pages_[page], offset, life.bytes());
        buffers.push_back(room.as(life.size, life.element));
    }
    return buffers;
}

}  // namespace espalier
