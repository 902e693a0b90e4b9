// Gives a convolution's kernel its `Epilogue`.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

/// Adds what epilogue.cl needs.
void add_epilogue(const Epilogue& epilogue, Defines& defines, std::vector<Argument>& arguments);

/// Binds a kernel that takes `arguments` and then the parameters of epilogue.cl.
Launch bind_with_epilogue(Device& device, const Program& program, const char* kernel,
                          Defines defines, Grid grid, std::vector<Argument> arguments,
                          const Epilogue& epilogue);

}  // namespace espalier
