// Binds the backward pass, a node at a time from the last.
#pragma once

#include <set>

#include "runtime/buffer_pool.h"
#include "trainer/step/site.h"

namespace espalier {

class BackwardPass {
public:
    /// `sites` are in the order of the forward pass. Launches are appended to `launches`.
    BackwardPass(Device& device, BufferPool& pool, const Parameters& parameters,
                 const std::vector<Site>& sites, std::vector<PassLaunch>& launches);

    /// Adds `gradient` to what `tensor` has from its other readers.
    void give(const std::string& tensor, std::int64_t size, Lease gradient);

    /// Passes on the gradient of the site's output, if it has one.
    void step_back(const Site& site);

private:
    struct Binder;

    Device& device_;
    BufferPool& pool_;
    const Parameters& parameters_;
    std::vector<PassLaunch>& launches_;
    /// The activations that depend on a parameter that trains. No other needs a gradient.
    std::set<std::string> learning_;
    /// The parameters that a layer has written a gradient for. Those that share one add to it.
    std::set<std::string> written_;
    /// An addition gives one buffer to both its inputs, so only a lease with no copy is
    /// overwritten.
    std::map<std::string, Lease> gradients_;
};

}  // namespace espalier
