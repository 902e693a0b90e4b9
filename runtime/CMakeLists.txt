espalier_library(runtime
    SOURCES arena.cpp buffer_pool.cpp forward.cpp kernel_choice.cpp layer_weights.cpp session.cpp
            steps.cpp timing.cpp tuning.cpp
    PUBLIC espalier_kernels)
