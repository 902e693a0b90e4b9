// What a profile says of one launch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace espalier {

struct LayerTime {
    std::string name;
    std::string kernel;
    double ms = 0;
    /// From the start of the first layer.
    double start_ms = 0;
    /// For a layer with weights: its share of zeros, and its multiply-adds with the zeros counted.
    std::optional<double> zeros;
    std::int64_t macs = 0;
    /// Why a layer with zeros does not skip them.
    std::string dense_because;
    /// The other nodes that its kernel runs.
    std::vector<std::string> fused;
    /// Whether its kernel was chosen by measurement.
    bool tuned = false;
    /// Why a layer of an int8 model does not run in integers.
    std::optional<std::string> floats_because;

    bool is_int8() const { return kernel.starts_with("int8"); }
    bool is_half() const { return kernel.ends_with("_half"); }

    /// With the zeros counted, so a sparse layer can pass the device's peak.
    double gflops() const { return ms > 0 ? 2e-6 * static_cast<double>(macs) / ms : 0; }
};

}  // namespace espalier
