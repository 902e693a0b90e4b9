// The samples that a stage refits on, in batches that are the same each time they are made.
#pragma once

#include "data/batches/dataset.h"
#include "graph/graph.h"
#include "trainer/settings.h"

namespace espalier {

/// How many samples there are, and how they are batched. It needs no data, only its size.
struct Sampling {
    std::int64_t batch = 1;
    std::int64_t batches = 1;
    /// The samples that the data has.
    std::int64_t stored = 1;
    /// Whether a sample is mirrored and zoomed when it comes round again.
    bool varied = false;
};

/// `graph` has no free size, and a batch of 1. Unless the user has asked for some number, a larger
/// model gets fewer samples.
Sampling plan_sampling(const Graph& graph, std::optional<std::int64_t> stored,
                       const RefitSettings& settings);

class RefitSamples {
public:
    RefitSamples(const Dataset& data, Sampling sampling, Random random);

    const Dataset& data() const { return data_; }
    const Sampling& sampling() const { return sampling_; }

    /// On any thread.
    void fill(std::int64_t number, Batch& batch) const;

private:
    const Dataset& data_;
    Sampling sampling_;
    Random random_;
    std::vector<std::int64_t> order_;
};

}  // namespace espalier
