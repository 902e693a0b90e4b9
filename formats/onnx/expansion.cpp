#include "formats/onnx/expansion.h"

namespace espalier::onnx_format {

Operand ExpansionBuilder::add(const Step& step) {
    const auto [known, is_new] = known_.try_emplace(step, Result{steps_.size()});
    if (is_new) steps_.push_back(step);
    return known->second;
}

Expansion ExpansionBuilder::finish(Operand result) {
    if (!std::holds_alternative<Result>(result)) result = add({"Identity", {result}});

    std::vector<bool> needed(steps_.size());
    needed[std::get<Result>(result).step] = true;
    for (std::size_t i = steps_.size(); i-- > 0;) {
        if (!needed[i]) continue;
        for (const Operand& input : steps_[i].inputs) {
            if (const auto* earlier = std::get_if<Result>(&input)) needed[earlier->step] = true;
        }
    }

    Expansion kept;
    std::vector<std::size_t> new_place(steps_.size());
    for (std::size_t i = 0; i < steps_.size(); ++i) {
        if (!needed[i]) continue;
        new_place[i] = kept.size();
        for (Operand& input : kept.emplace_back(steps_[i]).inputs) {
            if (auto* earlier = std::get_if<Result>(&input))
                earlier->step = new_place[earlier->step];
        }
    }
    return kept;
}

}  // namespace espalier::onnx_format
