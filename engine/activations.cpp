#include "engine/activations.h"

namespace espalier {

void write_activation(Engine& engine, const Buffer& buffer, const Tensor& tensor,
                      Engine::Copying when) {
    if (lies_in_graph_order(tensor.shape)) return engine.write(buffer, tensor.values, when);
    std::vector<float> ordered;
    put_in_device_order(tensor.shape, tensor.values, ordered);
    engine.write(buffer, ordered);
}

void read_activation(Engine& engine, const Buffer& buffer, const Shape& shape, Tensor& tensor) {
    tensor.shape = shape;
    tensor.values.resize(element_count(shape));
    engine.read(buffer, tensor.values);
    put_in_graph_order(tensor);
}

Tensor read_activation(Engine& engine, const Buffer& buffer, const Shape& shape) {
    Tensor tensor;
    read_activation(engine, buffer, shape, tensor);
    return tensor;
}

Launch reshape(Engine& engine, const Shape& from, const Buffer& x, const Shape& to,
               const Buffer& y) {
    if (lies_in_graph_order(from)) return engine.copy({x, row_major(to)}, activation(y, to));
    if (lies_in_graph_order(to)) return engine.copy(activation(x, from), {y, row_major(from)});
    const Buffer plain = engine.workspace(element_count(from));
    return in_sequence("copy", {engine.copy(activation(x, from), {plain, row_major(from)}),
                                engine.copy({plain, row_major(to)}, activation(y, to))});
}

}  // namespace espalier
