// What one ONNX file may hold. Writing keeps to the same limits, so what is written can be read.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "graph/tensor/tensor.h"

namespace espalier::onnx_format {

struct Limit {
    std::int64_t most;
    std::string_view what;

    void check(std::int64_t count) const {
        if (count > most) throw InputError("it is over the limit of {} {}", most, what);
    }
};

inline constexpr Limit node_limit{1 << 17, "ONNX nodes a model"};
inline constexpr Limit layer_limit{1 << 12, "layers a model"};
inline constexpr Limit port_limit{1 << 8, "inputs and outputs a model"};
inline constexpr Limit rank_limit{8, "axes a tensor"};
inline constexpr Limit median_side_limit{1 << 12, "on the sum of a median window's sides"};

/// Zeros count, since a few sparse bytes can stand for any number of them.
inline constexpr Limit weight_limit{max_weights, "weights a model"};

inline constexpr Limit tail_limit{1 << 24, "bytes in the tail that selects"};

/// These bound the memory and the time that folding takes.
inline constexpr Limit number_limit{1 << 22, "numbers read and made by shape arithmetic"};
inline constexpr Limit folding_limit{1 << 27, "operations to fold constants"};

}  // namespace espalier::onnx_format
