// Runs the reference interpreter a layer at a time, as far as it is asked to.
#pragma once

#include "graph/integer_layers.h"
#include "runtime/notify.h"

namespace espalier {

/// The least and the greatest that each value of a tensor may rightly be.
struct Leeway {
    Tensor low;
    Tensor high;
};

/// A tensor is forgotten once all that read it have run. The references must outlive the walk.
class ReferenceWalk {
public:
    ReferenceWalk(const Graph& graph, std::vector<Tensor> inputs, const Notify& notify);

    /// Runs the layers that `tensor` still needs.
    const Tensor& value(const std::string& tensor);

    /// Whether an integer layer makes it on the way to its own tensor. `value` needs none of those.
    bool is_within_a_layer(const std::string& tensor) const;

    /// Runs them too, and gives what an engine may make of the same inputs. Both ends are the value
    /// unless one of those layers rounds: a sum that is a hair from a tie may go either way.
    /// That is for an engine that computes in floats, so an integer layer is run both ways.
    Leeway leeway(const std::string& tensor);

private:
    /// `margin` is how near a tie must be, over the largest value; with 0, no leeway is kept.
    void reach(const std::string& tensor, double margin);
    void run_in_integers(const std::string& tensor, const IntegerLayer& layer);
    void forget_inputs(const Node& node);
    void keep_leeway(const Node& node, const std::vector<const Tensor*>& operands, double margin);

    const Graph& graph_;
    const Notify& notify_;
    IntegerLayers integers_;
    /// What those gave, while the floats of the same layers are being worked out.
    std::map<std::string, Tensor> exact_;
    std::string size_;
    std::size_t layers_run_ = 0;
    std::map<std::string, int> readings_;
    std::map<std::string, Tensor> values_;
    std::map<std::string, Leeway> leeways_;
};

}  // namespace espalier
