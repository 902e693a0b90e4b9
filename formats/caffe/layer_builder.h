// Turns one layer into nodes and constants. What does not fit throws InputError, with the layer's
// place.
#pragma once

#include "formats/caffe/caffemodel.h"
#include "formats/caffe/translation.h"
#include "graph/shapes.h"

namespace espalier::caffe_format {

/// The graph so far.
struct Draft {
    Translation translation;
    Shapes shapes;
    /// How often the layers and the outputs read each tensor.
    std::map<std::string, int> readings;
    /// Of layers, blobs, nodes and constants alike.
    std::set<std::string> names;
    /// The batch size that the file was written for.
    std::int64_t batch = 1;
    std::int64_t weight_count = 0;
    const Caffemodel* weights = nullptr;
    /// Whether `weights` has the blobs of any layer.
    bool loaded = false;
    std::uint64_t seed = 1;
};

struct BlobRequest {
    Shape shape;
    /// The field that holds its filler, and its value if there is none.
    std::string_view filler;
    float fallback = 0;
};

class LayerBuilder {
public:
    LayerBuilder(Draft& graph_so_far, const Layer& written, Field section)
        : draft(graph_so_far), layer(written), settings(std::move(section)) {}

    Draft& draft;
    const Layer& layer;
    /// The section of the layer's own type, such as `convolution_param`.
    const Field settings;

    Graph& graph() const { return draft.translation.model.graph; }
    const std::string& bottom(std::size_t index = 0) const { return layer.bottoms[index]; }
    const Shape& shape(std::size_t index = 0) const { return draft.shapes.at(bottom(index)); }

    /// An axis of the first bottom, counted from the front.
    std::int64_t axis(std::int64_t written) const;

    /// The layer's blobs, from the weights or else from its fillers.
    std::vector<Tensor> blobs(const std::vector<BlobRequest>& requests) const;

    /// Adds a constant that trains at the rates of the layer's blob `index`, or at `rates`.
    std::string parameter(const char* suffix, Tensor value, std::size_t index) const;
    std::string parameter(const char* suffix, Tensor value, Rates rates) const;
    std::string constant(std::string_view suffix, Tensor value) const;

    /// Adds a node, named for the layer and its operator, and returns its output.
    std::string add(const Operator& op, const std::vector<std::string>& inputs) const;

    /// Makes `tensor`, which is a bottom or the last that was added, the layer's top `index`. The
    /// node that makes the first top takes the layer's name.
    void finish(std::string tensor, std::size_t index = 0) const;

    /// For a layer that is one operator on its bottoms.
    void become(const Operator& op) const { finish(add(op, layer.bottoms)); }
};

}  // namespace espalier::caffe_format
