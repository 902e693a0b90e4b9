// A network's .prototxt as a list of layers: old forms brought up to date, phase rules applied, and
// each value of a blob that is overwritten in place given a name of its own.
#pragma once

#include <set>

#include "formats/caffe/prototxt.h"

namespace espalier::caffe_format {

struct Layer {
    /// Unique. It differs from the file's only if that is empty or repeated.
    std::string name;
    std::string type;
    /// A blob's name goes to its last value, or to the input that it starts as.
    std::vector<std::string> bottoms;
    std::vector<std::string> tops;
    Field settings;

    /// Input, and the layers that read data sets.
    bool is_source() const;
    bool is_loss() const;
    /// Losses, scores and the like, which no deployed network needs.
    bool is_dropped() const;

    /// "net.prototxt:19: layer 'conv1'".
    std::string place() const;

    template <class... Args>
    InputError error(fmt::format_string<Args...> format, Args&&... args) const {
        return InputError("{}: {}", place(), fmt::format(format, std::forward<Args>(args)...));
    }
};

struct Network {
    std::filesystem::path path;
    /// Each comes after those that feed it. A list of `input`s is an Input layer here.
    std::vector<Layer> layers;
    /// The fields outside the layers that are not known, such as TI's `quantize`.
    std::set<std::string> ignored;
    /// Whether it is read in the TRAIN phase.
    bool trains = false;
};

inline constexpr std::size_t max_layers = 4096;

/// The network written inside a solver file, if there is one.
const Field* inline_network(const Field& solver);

/// Takes a network's file, or a solver's that holds one. Unless the file's `state` says otherwise,
/// a network that has a loss is read in the TRAIN phase, and any other in TEST.
Network read_network(const std::filesystem::path& path);

/// The data layers of a network in its TEST phase, whatever its other layers need.
std::vector<Layer> test_sources(const std::filesystem::path& path);

/// The tensors that `names` mean, each a blob or else a layer. With no names: the predictions that
/// the losses read, or where there is no loss, the blobs that nothing reads.
std::vector<std::string> output_tensors(const Network& network,
                                        const std::vector<std::string>& names);

/// The layers that `outputs` depend on, in order.
std::vector<const Layer*> needed_layers(const Network& network,
                                        const std::vector<std::string>& outputs);

/// The name that the output of `layer` has if a later layer overwrites it.
std::string overwritten_name(const std::string& layer);

/// Adds `wanted` to `taken`, with a number after it if it is there already, and returns that.
std::string claim_name(std::set<std::string>& taken, const std::string& wanted);

}  // namespace espalier::caffe_format
