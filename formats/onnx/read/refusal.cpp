#include "formats/onnx/read/refusal.h"

#include "base/error.h"
#include "formats/cut_advice.h"

namespace espalier::onnx_format {

void Refusal::note(const std::string& what, const std::string& place) {
    Uses& uses = uses_[what];
    if (uses.count++ == 0) uses.first = place;
}

void Refusal::raise(const std::vector<std::string>& cut) const {
    std::string lines;
    for (const auto& [what, uses] : uses_) {
        lines += fmt::format("\n  {}: '{}'", what, uses.first);
        if (uses.count > 1) lines += fmt::format(" and {} more", uses.count - 1);
    }
    throw InputError(
        "it has layers that are not supported{}{}\n  {}\n"
        "  docs/reference/onnx.md lists the operators that can be read",
        lines, hints_, cut.empty() ? "export it without them" : cut_advice(cut));
}

}  // namespace espalier::onnx_format
