// The one callback of every command: it hears of progress and warnings, and may cancel.
#pragma once

#include "trainer/loop/stages.h"

namespace espalier {

/// Override what you want of it and its bases. Once `stop_requested` is true, a command throws
/// Interrupted at its next iteration, batch, layer or timed run. Each file is then whole or as it
/// was, and nothing that the command started is still running.
class CommandObserver : public TrainingObserver {
public:
    /// While it is true, a stop first saves a checkpoint or tidies up, and so is worth waiting for.
    virtual void set_training(bool) {}

    /// The score of a dense ONNX file, if the caller has a function in place of `score.command`.
    virtual std::optional<double> own_score(const std::filesystem::path&) { return std::nullopt; }
};

}  // namespace espalier
