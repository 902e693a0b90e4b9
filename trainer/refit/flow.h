// Takes one model along a route, a pass at a time, and keeps on disk what the next pass starts
// from.
#pragma once

#include "base/files.h"
#include "runtime/session.h"
#include "trainer/refit/route.h"

namespace espalier {

class Flow {
public:
    /// Its files go in `folder`. The references must outlive it, and the graph's constants may
    /// change between passes.
    Flow(Engine& engine, const Graph& graph, const Shapes& shapes, std::filesystem::path folder);

    /// The batches before this one need no samples.
    std::int64_t stored_batches() const { return stored_batches_; }

    void begin_pass(const Cut& cut, std::int64_t batches_to_store);
    /// `batch` is null for one that is stored.
    void run(std::int64_t number, const Batch* batch);
    /// One of the cut's `wanted`, for the last batch that was run.
    const Tensor& operator[](const std::string& name) const { return values_.at(name); }
    void end_pass();

private:
    /// One way to a pass's tensors: from the stored ones, or from the samples.
    struct Way {
        /// Those that it takes, and those that it writes to disk.
        std::vector<std::string> given;
        std::vector<std::string> written;
        /// Null if all are given.
        std::unique_ptr<Session> session;
        std::vector<Tensor> inputs;
        std::vector<Tensor> outputs;
    };

    Way make_way(const std::vector<std::string>& available, bool is_stored);

    Engine& engine_;
    const Graph& graph_;
    const Shapes& shapes_;
    std::filesystem::path folder_;
    std::map<std::string, ScratchFile> files_;
    std::vector<std::string> stored_;
    std::int64_t stored_batches_ = 0;

    Cut cut_;
    std::int64_t batches_to_store_ = 0;
    std::optional<Way> from_disk_;
    std::optional<Way> from_samples_;
    std::map<std::string, Tensor> values_;
};

}  // namespace espalier
