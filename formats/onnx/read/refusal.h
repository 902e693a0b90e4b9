// The one message for a model that cannot run: all that is in the way, and the cut that avoids it.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace espalier::onnx_format {

class Refusal {
public:
    /// `what` is in the way at the layer or tensor `place`.
    void note(const std::string& what, const std::string& place);
    void add_hint(const std::string& line) { hints_ += "\n  " + line; }
    bool empty() const { return uses_.empty(); }

    /// `cut` names tensors that can all be computed. It may be empty.
    [[noreturn]] void raise(const std::vector<std::string>& cut) const;

private:
    struct Uses {
        std::string first;
        int count = 0;
    };

    std::map<std::string, Uses> uses_;
    std::string hints_;
};

}  // namespace espalier::onnx_format
