// A graph's constants on the device. Those that train are slices of one buffer, so that a single
// launch updates them all. In an int8 model the layers read a copy that is rounded after each
// update.
#pragma once

#include "graph/graph.h"
#include "kernels_cl/train/update.h"
#include "sparsity/masks.h"
#include "trainer/selection.h"
#include "trainer/step/moments.h"
#include "trainer/step/pass_launch.h"

namespace espalier {

class Parameters {
public:
    /// Only allocates: `write` and `write_moments` come before any use.
    Parameters(Device& device, const Graph& graph, const Selection& selection,
               const StageSettings& settings);

    const Buffer& value(const std::string& constant) const { return values_.at(constant); }
    /// Empty for anything but a constant that trains.
    Buffer gradient(const std::string& name) const;

    /// Adds the gradients to those that are held, or with `first` holds only them.
    void hold_gradients(bool first);
    /// Adds what is held for one constant to its gradient.
    Launch add_held(const std::string& name) const;
    /// Queues an optimiser's step, from the gradients and, if asked, those that are held.
    void update(const Update& step, bool with_held);

    /// An update at a rate of 0, to be timed. It spoils the moments.
    PassLaunch idle_update() const;

    void write(const Graph& graph, const Masks& masks);
    void read(Graph& graph) const;

    void write_moments(const Moments& moments);
    Moments read_moments() const;

    /// Those of the last backward pass.
    NamedValues read_gradients() const { return read_flat(buffers_.gradients); }

private:
    struct Slot {
        std::int64_t offset;
        std::int64_t size;
        Buffer gradient;
    };

    void write_levels(const Graph& graph);
    void round();
    void write_flat(const Buffer& buffer, const NamedValues& values, float otherwise);
    NamedValues read_flat(const Buffer& buffer) const;

    Device& device_;
    UpdateBuffers buffers_;
    /// Empty unless the model is int8.
    RoundingBuffers rounding_;
    /// Under `accumulate` or `clip_norm`: the gradients of earlier batches, and then their squares.
    Buffer scratch_;
    /// The constants that train.
    std::map<std::string, Slot> slots_;
    /// Every constant.
    std::map<std::string, Buffer> values_;
};

}  // namespace espalier
