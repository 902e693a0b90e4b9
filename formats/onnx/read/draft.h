// A graph while it is being read.
#pragma once

#include <algorithm>
#include <set>

#include "formats/onnx/read/constants.h"
#include "formats/onnx/read/node_reader.h"
#include "graph/sharing.h"

namespace espalier::onnx_format {

/// Hands out names that differ from each other and from all that the file uses.
class UniqueNames {
public:
    void reserve(const std::string& name) { reserved_.insert(name); }

    /// A name from the file: itself the first time, and with a number after that.
    std::string claim(const std::string& name) {
        reserve(name);
        return claimed_.insert(name).second ? name : invent(name);
    }

    /// A name that is not from the file.
    std::string invent(const std::string& wanted) {
        std::string name = wanted;
        while (!reserved_.insert(name).second)
            name = wanted + "_" + std::to_string(2 + copies_[wanted]++);
        return name;
    }

private:
    std::set<std::string> reserved_;
    std::set<std::string> claimed_;
    std::map<std::string, int> copies_;
};

struct Rounded {
    std::string source;
    float scale;
    float zero_point;
    float lowest_level;
};

struct Draft {
    Constants constants;
    std::int64_t opset = 0;
    bool verbatim = false;
    std::optional<std::int64_t> fixed_batch = std::nullopt;

    Graph graph = {};
    UniqueNames node_names = {};
    UniqueNames tensor_names = {};
    /// Each layer is read with constants of its own. These are the ones that stand for another
    /// constant of the file, as is what an Identity makes of a constant.
    Copies copies = {};
    /// Of the graph's inputs, and of what its layers make.
    std::map<std::string, ProbedShape> shapes = {};
    /// The ones among those that are integers in the file.
    std::set<std::string> indices = {};
    /// What the casts that export puts after indices make, and the indices themselves.
    std::map<std::string, std::string> casts = {};
    std::map<std::string, Sequence> sequences = {};
    /// What each QuantizeLinear of an activation makes. Only a DequantizeLinear may read it.
    std::map<std::string, Rounded> rounded = {};
    /// Of the constants that a DequantizeLinear makes.
    std::map<std::string, std::vector<float>> scales = {};
    /// What unsupported nodes make, and those after them; and whether that follows the input's
    /// values, not just its shape.
    std::map<std::string, bool> unreachable = {};
    /// Whether a layer is right only at the free sizes that the file is being read at.
    bool sizes_fixed = false;
    /// Whether one would have been, had they been given.
    bool sizes_wanted = false;

    void note_copy(const std::string& copy, const std::string& of) {
        if (copy != of) copies[copy] = copies.contains(of) ? copies.at(of) : of;
    }

    bool has_free_sizes() const {
        return std::ranges::any_of(graph.inputs, [](const Input& input) {
            return std::ranges::count(input.shape, free_size) > 0;
        });
    }
};

/// The draft's last layer does not fit the free sizes that were tried, and may fit others.
struct OtherSizesNeeded {};

}  // namespace espalier::onnx_format
