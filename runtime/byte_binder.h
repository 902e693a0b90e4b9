// Binds the steps of an int8 model that run in bytes, and keeps their weights.
#pragma once

#include "engine/integers/integer_engine.h"
#include "runtime/buffer_pool.h"
#include "runtime/integers/byte_steps.h"
#include "runtime/layer_time.h"
#include "runtime/tunable.h"

namespace espalier {

class ByteBinder {
public:
    /// `graph` must outlive this. An engine that has no integers gets no steps.
    ByteBinder(Engine& engine, const Graph& graph, bool skip_zeros);

    /// Whether any layer runs in integers.
    bool is_used() const { return !integers_.layers.empty(); }

    ByteSteps plan(const Shapes& shapes);

    /// It notes in `time` what it knows of the layer.
    Launch bind(const ByteStep& step, const Shapes& shapes, const std::vector<Buffer>& inputs,
                const Buffer& y, BufferPool& pool, LayerTime& time, const Scheduler& scheduler);

    /// Launches keep the weights that they use.
    void forget_weights() { weights_.clear(); }

private:
    /// One for each phase, if it is transposed.
    struct Part {
        IntegerConv conv;
        std::int64_t top = 0, left = 0;
    };

    std::vector<Part> parts_of(const IntegerLayer& layer, const Shapes& shapes,
                               const std::optional<ConvSchedule>& schedule = {});
    Launch bind_conv(const ByteStep& step, const Shapes& shapes, const std::vector<Buffer>& inputs,
                     const Buffer& y, BufferPool& pool, LayerTime& time,
                     const Scheduler& scheduler);
    Launch bind_phases(const std::vector<Part>& parts, const Planes& whole, const Buffer& x,
                       const Buffer& y, BufferPool& pool);

    Engine& engine_;
    const Graph& graph_;
    bool skip_zeros_;
    IntegerLayers integers_;
    /// By layer, `size_class`, the first output of its phase, and any schedule's kernel and rows.
    using Key = std::pair<const Node*, std::array<std::int64_t, 5>>;
    std::map<Key, IntegerWeights> weights_;
};

}  // namespace espalier
