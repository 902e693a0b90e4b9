// What quantizing needs to know of a float model's activations, gathered batch by batch.
#pragma once

#include "export/int8/histogram.h"
#include "export/int8/patch_moments.h"

namespace espalier {

class Observations {
public:
    /// `graph` has its batch norms folded, and will be run on `samples` in all.
    Observations(const Graph& graph, std::int64_t samples);

    /// The activations to `add`, inputs among them.
    std::vector<std::string> tensors() const;

    /// A batch of each of them, in that order, in which the first `samples` of `size` are real.
    /// Throws InputError if a value is not finite.
    void add(std::span<const Tensor> batches, std::int64_t samples, std::int64_t size);

    /// Of one of the `RoundedTensors::sources`.
    const Histogram& histogram(const std::string& tensor) const { return histograms_.at(tensor); }

    /// For each channel of one of the `RoundedTensors::last`; empty if none was added.
    const std::vector<Bounds>& ranges(const std::string& tensor) const {
        return ranges_.at(tensor);
    }

    /// What a layer with learnt weights read.
    const PatchMoments& patches(const Node& layer) const {
        return patches_.at(layer.inputs[0]).at(layer.name);
    }

private:
    std::map<std::string, Histogram> histograms_;
    /// By a tensor that only goes into a sum with a ReLU: the sum's other term.
    std::map<std::string, std::string> partners_;
    std::map<std::string, std::vector<Bounds>> ranges_;
    /// By tensor, and then by the layer that reads it.
    std::map<std::string, std::map<std::string, PatchMoments>> patches_;
    std::int64_t places_a_sample_;
};

}  // namespace espalier
