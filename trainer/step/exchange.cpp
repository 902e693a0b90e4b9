#include "trainer/step/exchange.h"

#include <algorithm>

namespace espalier {
namespace {

/// 2 MB: a message this long spends little of its time on a network's latency.
constexpr std::size_t bucket_values = 1 << 19;

}  // namespace

GradientExchange::GradientExchange(Device& device, Ranks& ranks, const Parameters& parameters,
                                   const Masks& masks, bool accumulates, Passes& passes)
    : device_(device), ranks_(ranks) {
    for (const auto& [name, launches] : passes.gradients) {
        if (buckets_.empty() || buckets_.back().alive >= bucket_values) buckets_.emplace_back();
        Bucket& bucket = buckets_.back();
        const Buffer gradient = parameters.gradient(name);
        const Mask* mask = masks.contains(name) ? &masks.at(name) : nullptr;
        bucket.members.push_back({gradient, mask, std::vector<float>(gradient.size())});
        bucket.alive += gradient.size() - (mask != nullptr ? std::ranges::count(*mask, 0) : 0);
        bucket.launches = launches;
        if (accumulates) bucket.preparations.push_back(parameters.add_held(name));
    }
    for (auto bucket = buckets_.rbegin(); bucket != buckets_.rend(); ++bucket) {
        passes.launches.insert(
            passes.launches.begin() + static_cast<std::ptrdiff_t>(bucket->launches),
            {"", Pass::backward, {"exchange", [this, &own = *bucket] { begin(own); }}});
    }
}

void GradientExchange::begin(Bucket& bucket) {
    if (!armed_) return;
    for (const Launch& launch : bucket.preparations) launch.enqueue();
    Event read;
    for (Member& member : bucket.members) read = device_.read_later(member.gradient, member.values);
    summed_ = std::async(std::launch::async,
                         [this, &bucket, read, earlier = std::move(summed_)]() mutable {
                             if (earlier.valid()) earlier.get();
                             Device::wait_for(read);
                             add_up(bucket);
                         });
}

void GradientExchange::add_up(Bucket& bucket) {
    // With a place to spare, the loops below need no branch that a mask decides.
    packed_.resize(std::max(packed_.size(), bucket.alive + 1));
    const auto pair_up = [&](const auto& move) {
        float* place = packed_.data();
        for (auto& [gradient, mask, values] : bucket.members) {
            for (std::size_t i = 0; i < values.size(); ++i) {
                const bool alive = mask == nullptr || (*mask)[i] != 0;
                move(values[i], *place, alive);
                place += alive ? 1 : 0;
            }
        }
    };
    pair_up([](float value, float& sent, bool) { sent = value; });
    ranks_.add_up_aside(std::span(packed_).first(bucket.alive));
    pair_up([](float& value, float sum, bool alive) { value = alive ? sum : 0; });
}

void GradientExchange::finish() {
    armed_ = false;
    summed_.get();
    for (const Bucket& bucket : buckets_) {
        for (const Member& member : bucket.members)
            device_.write(member.gradient, member.values, Engine::Copying::queued);
    }
}

}  // namespace espalier
