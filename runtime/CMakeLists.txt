espalier_library(runtime
    SOURCES buffer_pool.cpp forward.cpp kernel_choice.cpp session.cpp timing.cpp
    PUBLIC espalier_kernels)
