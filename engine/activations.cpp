#include "engine/activations.h"

namespace espalier {

void write_activation(Engine& engine, const Buffer& buffer, const Tensor& tensor,
                      std::vector<float>& spare, Engine::Copying when) {
    if (lies_in_graph_order(tensor.shape)) return engine.write(buffer, tensor.values, when);
    put_in_device_order(tensor.shape, tensor.values, spare);
    engine.write(buffer, spare);
}

void write_activation(Engine& engine, const Buffer& buffer, const Tensor& tensor) {
    std::vector<float> spare;
    write_activation(engine, buffer, tensor, spare, Engine::Copying::now);
}

void read_activation(Engine& engine, const Buffer& buffer, const Shape& shape, Tensor& tensor,
                     std::vector<float>& spare) {
    tensor.shape = shape;
    const bool in_order = lies_in_graph_order(shape);
    std::vector<float>& first = in_order ? tensor.values : spare;
    first.resize(element_count(shape));
    engine.read(buffer, first);
    if (!in_order) put_in_graph_order(shape, spare, tensor.values);
}

Tensor read_activation(Engine& engine, const Buffer& buffer, const Shape& shape) {
    Tensor tensor;
    std::vector<float> spare;
    read_activation(engine, buffer, shape, tensor, spare);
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
