#include "kernels_cl/tensor/epilogue.h"

namespace espalier {

void add_epilogue(const Epilogue& epilogue, Defines& defines, std::vector<Argument>& arguments) {
    const Function activation = epilogue.activation.value_or(Function::copy());
    if (epilogue.activation) defines.set("ACTIVATION", activation.kind);
    arguments.insert(arguments.end(), {epilogue.bias, epilogue.residual, epilogue.slopes,
                                       epilogue.relu, activation.alpha, activation.beta});
}

Launch bind_with_epilogue(Device& device, const Program& program, const char* kernel,
                          Defines defines, Grid grid, std::vector<Argument> arguments,
                          const Epilogue& epilogue) {
    add_epilogue(epilogue, defines, arguments);
    return device.bind(program, kernel, std::move(defines), grid, std::move(arguments));
}

}  // namespace espalier
