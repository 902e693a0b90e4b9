espalier_library(runtime
    SOURCES buffer_pool.cpp kernel_choice.cpp session.cpp timing.cpp
    PUBLIC espalier_kernels)
