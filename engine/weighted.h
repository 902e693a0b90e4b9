// What every engine does alike round its convolutions and linear layers.
#pragma once

#include "base/arithmetic.h"
#include "engine/conv/paired_rows.h"
#include "engine/conv/routine.h"
#include "engine/conv/tap_lists.h"
#include "engine/engine.h"

namespace espalier {

/// `weights` is in ONNX's order.
template <class Weight>
PackedWeights pack_weights(Engine& engine, const ConvShape& shape,
                           const std::vector<Weight>& weights, const WeightForm& form) {
    WeightLists<Weight> lists =
        form.paired ? list_pairs(shape, weights, form.chunk) : list_entries(shape, weights, form);
    if (form.sparse && engine.info().wide())
        lists = split_by_taps(lists, form.rows, shape.planes.taps());
    return {form, engine.upload(lists.starts), engine.upload(lists.positions),
            engine.upload(lists.values)};
}

Buffer pack_winograd(Engine& engine, const ConvShape& shape, const std::vector<float>& weights);

/// In the form that the schedule's routine takes, which for some is only `values`, as they are.
template <class Weight>
PackedWeights pack_for(Engine& engine, const ConvShape& shape, const std::vector<Weight>& weights,
                       const ConvSchedule& schedule) {
    const Routine routine = routine_for(engine.info(), shape, schedule.kernel);
    if constexpr (std::same_as<Weight, float>) {
        if (routine == Routine::winograd) return {.values = pack_winograd(engine, shape, weights)};
    }
    if (!takes_packed_weights(routine)) return {.values = engine.upload(weights)};
    const auto live = [&] {
        const std::int64_t rows = block_rows(schedule.kernel);
        return rows == 0
                   ? 1
                   : real(rows * count_entries(shape, weights, rows)) / real(std::ssize(weights));
    };
    return pack_weights(engine, shape, weights, weight_form(engine.info(), shape, schedule, live));
}

/// The same in halves, for `Routine::wide`.
PackedWeights pack_halves(Engine& engine, const ConvShape& shape, std::vector<float> weights,
                          const ConvSchedule& schedule);

/// Room for a convolution's input as a matrix: the workspace; or `input` itself, which is that
/// matrix if the window is `pointwise`.
Buffer room_for_columns(Engine& engine, const ConvShape& shape, const Buffer& input);

/// Bias and ReLU in place, for sums that were made without them. The launch may be empty.
Launch apply_bias(Engine& engine, Rows channels, const Buffer& bias, bool relu, const Buffer& y);

}  // namespace espalier
