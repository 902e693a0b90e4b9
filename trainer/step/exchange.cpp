#include "trainer/step/exchange.h"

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
        const std::size_t size = gradient.size();
        Member& member = bucket.members.emplace_back(Member{gradient, std::vector<float>(size)});
        if (mask == nullptr && size >= bucket_values / 4) member.sums.resize(size);
        for (std::uint32_t i = 0; i < size && member.sums.empty(); ++i) {
            if (mask == nullptr || (*mask)[i] != 0) member.packed.push_back(i);
        }
        bucket.alive += member.sums.size() + member.packed.size();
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
    packed_.clear();
    for (Member& member : bucket.members) {
        if (!member.sums.empty()) ranks_.add_up_aside(member.values, member.sums);
        for (const std::uint32_t place : member.packed) packed_.push_back(member.values[place]);
    }
    packed_sums_.resize(packed_.size());
    ranks_.add_up_aside(packed_, packed_sums_);
    auto sum = packed_sums_.begin();
    for (Member& member : bucket.members) {
        for (const std::uint32_t place : member.packed) member.values[place] = *sum++;
    }
}

void GradientExchange::finish() {
    armed_ = false;
    summed_.get();
    for (const Bucket& bucket : buckets_) {
        for (const Member& member : bucket.members)
            device_.write(member.gradient, member.sums.empty() ? member.values : member.sums,
                          Engine::Copying::queued);
    }
}

}  // namespace espalier
