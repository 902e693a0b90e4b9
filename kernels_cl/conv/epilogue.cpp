#include "kernels_cl/conv/epilogue.h"

namespace espalier {

Launch bind_with_epilogue(Device& device, const Program& program, const char* kernel,
                          Defines defines, Grid grid, std::vector<Argument> arguments,
                          const Epilogue& epilogue) {
    const Function activation = epilogue.activation.value_or(Function::copy());
    if (epilogue.activation) defines.set("ACTIVATION", activation.kind);
    arguments.insert(arguments.end(), {epilogue.bias, epilogue.residual, epilogue.slopes,
                                       epilogue.relu, activation.alpha, activation.beta});
    return device.bind(program, kernel, std::move(defines), grid, std::move(arguments));
}

}  // namespace espalier
