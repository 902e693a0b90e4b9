#include "pipeline/model/resident_model.h"

#include "base/error.h"
#include "graph/ports.h"
#include "runtime/open_engine.h"

namespace espalier {

ResidentModel::ResidentModel(LoadedModel model, const EngineChoice& choice)
    : engine_(open_engine(choice)),
      session_(*engine_, std::move(model.graph), {.tuning = std::move(model.tuning)}) {}

ResidentModel::Ports ResidentModel::inputs() const {
    Ports ports;
    for (const Input& input : graph().inputs)
        ports.emplace_back(input.name, PortType::names.of(port_type(graph(), input.name).element));
    return ports;
}

ResidentModel::Ports ResidentModel::outputs() const {
    const std::set<std::string> indices = index_tensors(graph());
    Ports ports;
    for (const std::string& name : graph().outputs) {
        const PortType::Element element = port_type(graph(), name).element;
        ports.emplace_back(name, element == PortType::float32 && indices.contains(name)
                                     ? "int64"
                                     : PortType::names.of(element));
    }
    return ports;
}

std::vector<Tensor> ResidentModel::run(std::vector<Tensor> inputs) {
    if (inputs.size() != graph().inputs.size())
        throw InputError("the model has {} inputs, and {} are given", graph().inputs.size(),
                         inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const PortType port = port_type(graph(), graph().inputs[i].name);
        if (!port.scale) continue;
        for (float& value : inputs[i].values) value = port.value_of(value);
    }
    const std::lock_guard lock(turn_);
    std::vector<Tensor> outputs = session_.run(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const PortType port = port_type(graph(), graph().outputs[i]);
        if (port == PortType{}) continue;
        for (float& value : outputs[i].values) value = port.stored_for(value);
    }
    return outputs;
}

}  // namespace espalier
