// Seeded random numbers that are the same everywhere, which <random>'s distributions are not.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace espalier {

/// The SplitMix64 generator.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_(seed) {}

    /// An independent generator for a numbered purpose, such as one epoch's order.
    Random branch(std::uint64_t number) const { return Random(mix(mix(state_) + number)); }

    std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

    /// Uniform in [0, count).
    std::int64_t below(std::int64_t count) {
        return static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(count));
    }

    /// Uniform in [low, high).
    float uniform(float low, float high) {
        return low + (high - low) * (static_cast<float>(next() >> 40) * 0x1p-24F);
    }

    template <class Item>
    void shuffle(std::vector<Item>& items) {
        for (auto count = static_cast<std::int64_t>(items.size()); count > 1; --count) {
            std::swap(items[count - 1], items[below(count)]);
        }
    }

private:
    static std::uint64_t mix(std::uint64_t bits) {
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
        return bits ^ (bits >> 31);
    }

    std::uint64_t state_;
};

}  // namespace espalier
