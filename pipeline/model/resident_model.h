// A model that stays loaded, to be run again and again on tensors in memory.
#pragma once

#include <mutex>

#include "pipeline/model/model_file.h"
#include "runtime/engine_choice.h"
#include "runtime/session.h"

namespace espalier {

class ResidentModel {
public:
    /// Throws InputError or DeviceError.
    ResidentModel(LoadedModel model, const EngineChoice& choice);

    /// Each one's name, and the type that the file gives it.
    using Ports = std::vector<std::pair<std::string, std::string>>;
    Ports inputs() const;
    Ports outputs() const;
    const DeviceInfo& device() const { return engine_->info(); }

    /// Both sides have the values that the model's file stores, as floats. Threads take turns.
    std::vector<Tensor> run(std::vector<Tensor> inputs);

private:
    const Graph& graph() const { return session_.graph(); }

    std::unique_ptr<Engine> engine_;
    Session session_;
    std::mutex turn_;
};

}  // namespace espalier
