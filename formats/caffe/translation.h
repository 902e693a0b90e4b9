// A network as a graph, with what only a solver needs to know about it.
#pragma once

#include "formats/caffe.h"
#include "formats/caffe/network.h"

namespace espalier::caffe_format {

/// A constant that a blob gave is named for the blob's layer, with one of these after it. That is
/// all that writing it back goes by. A batch norm that has no blob for its scale or its bias has
/// the last two in their place.
inline constexpr const char* weight_suffix = ".weight";
inline constexpr const char* bias_suffix = ".bias";
inline constexpr const char* unit_scale_suffix = ".unit_scale";
inline constexpr const char* zero_bias_suffix = ".zero_bias";

/// A blob's `lr_mult` and `decay_mult`.
struct Rates {
    double lr = 1;
    double decay = 1;
    bool operator==(const Rates&) const = default;
};

struct Translation {
    CaffeModel model;
    /// By constant. One that is not here has the default.
    std::map<std::string, Rates> rates;
    /// Whether the files are NVIDIA's or TI's, whose batch norm differs from BVLC's.
    bool fork = false;
};

struct Support {
    /// One line for each kind of thing that cannot be run, with the first layer that has it.
    std::vector<std::string> faults;
    /// The last tensors that can be computed.
    std::vector<std::string> cut;
};

/// Looks at the layers that the tensors `outputs` depend on.
Support check_support(const Network& network, const std::vector<std::string>& outputs);

/// Throws InputError, which lists every fault of `check_support`.
Translation translate(const Network& network, const CaffeOptions& options);

}  // namespace espalier::caffe_format
