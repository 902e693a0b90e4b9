// `run`, `compress` and `eval`, on a rank other than the first.

#include "pipeline/commands/on_configs.h"
#include "pipeline/run/other_ranks.h"
#include "runtime/open_engine.h"

namespace espalier {

void assist(const RunRequest& request, CommandObserver& observer) {
    const auto load = [&] { return load_config(request.config.path, request.config.overrides); };
    answer_calls({load, request.host, request.device}, observer);
}

void assist(const CompressRequest& request, CommandObserver& observer) {
    answer_calls({.device = request.device}, observer);
}

void assist(const EvalRequest& request, CommandObserver& observer) {
    answer_calls({.device = completed(choice_of(request.engine)).device}, observer);
}

}  // namespace espalier
