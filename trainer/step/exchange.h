// Adds up the ranks' gradients while the backward pass goes on.
//
// The parameters are put in buckets, in the order in which their gradients become whole. Each
// bucket is read back as soon as it is, and a second thread sends what its masks leave alive.
#pragma once

#include <future>

#include "trainer/ranks/ranks.h"
#include "trainer/step/passes.h"

namespace espalier {

class GradientExchange {
public:
    /// Puts a launch for each bucket among those of `passes`, which must not outlive it. If the
    /// stage `accumulates`, the gradients that `parameters` hold are added first. `masks` are the
    /// same on every rank.
    GradientExchange(Device& device, Ranks& ranks, const Parameters& parameters, const Masks& masks,
                     bool accumulates, Passes& passes);
    GradientExchange(const GradientExchange&) = delete;
    GradientExchange& operator=(const GradientExchange&) = delete;

    /// The launches do nothing, except in the one backward pass that follows this.
    void arm() { armed_ = true; }

    /// Waits for the sums, and queues their way back to the device.
    void finish();

private:
    struct Member {
        Buffer gradient;
        std::vector<float> values;
        /// A large one with no mask is sent as it lies, and its sums come here.
        std::vector<float> sums;
        /// Any other is packed with the rest of its bucket: these places of it.
        std::vector<std::uint32_t> packed;
    };

    struct Bucket {
        std::vector<Member> members;
        std::vector<Launch> preparations;
        std::size_t alive = 0;
        /// It is whole once so many of the passes' own launches have run.
        std::size_t launches = 0;
    };

    void begin(Bucket& bucket);
    void add_up(Bucket& bucket);

    Device& device_;
    Ranks& ranks_;
    std::vector<Bucket> buckets_;
    std::vector<float> packed_;
    std::vector<float> packed_sums_;
    bool armed_ = false;
    /// The latest bucket's, which first waits for the one before it.
    std::future<void> summed_;
};

}  // namespace espalier
