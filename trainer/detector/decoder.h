// What a model's last, fixed layers show of the meaning of its outputs.
//
// Those layers are run alone, with a constant in place of whatever each learnt layer gives them.
// At 0, a decoded box sits on its anchor and a sigmoid gives a half. So the answer does not depend
// on the weights, on pruning or int8, or on how an exporter has spelt the arithmetic.
#pragma once

#include "graph/shapes.h"
#include "trainer/detector/anchors.h"
#include "trainer/detector/detector.h"

namespace espalier {

/// Boxes that the model itself puts in their places.
struct PlacedBoxes {
    bool corners;
    Detector::Units units;
};

/// One output, read as an `AnchorTable`.
class Decoder {
public:
    /// `shapes` are the graph's, for one sample.
    Decoder(const Graph& graph, const Shapes& shapes, const std::string& output, bool anchors_last);

    bool anchors_last() const { return anchors_last_; }
    std::int64_t anchors() const { return at_rest().anchors(); }
    std::int64_t columns() const { return at_rest().columns(); }

    /// Set if the first four columns are boxes that step across a picture of that size.
    std::optional<PlacedBoxes> placed_boxes(PictureSize size) const;

    /// Whether the column comes straight from a learnt layer.
    bool is_bare(std::int64_t column) const;
    bool is_sigmoid(std::int64_t column) const;
    bool is_always_one(std::int64_t column) const;
    /// Whether the columns from `first` on add up to 1.
    bool is_softmax_from(std::int64_t first) const;
    /// Whether two columns that are sigmoids come from different layers.
    bool differ_in_layer(std::int64_t column, std::int64_t other) const;

private:
    AnchorTable at_rest() const { return {at_rest_, anchors_last_}; }
    AnchorTable raised() const { return {raised_, anchors_last_}; }

    bool anchors_last_;
    /// With each learnt layer at 0, and with each at a value of its own from 4 to 6.
    Tensor at_rest_;
    Tensor raised_;
};

}  // namespace espalier
