find_package(CLBlast REQUIRED)
find_package(OpenCL REQUIRED)

espalier_library(train_kernels
    SOURCES conv.cpp conv_weights.cpp gemm.cpp gemm_tuner.cpp gradient_bands.cpp layers.cpp
            listed_conv.cpp losses.cpp phases.cpp pools.cpp tuning.cpp update.cpp
    PUBLIC espalier_kernels
    PRIVATE clblast OpenCL::OpenCL)
espalier_programs(train_kernels
    add_slices.cl batch_norm.cl conv_weights.cl dropout.cl elementwise_gradient.cl interleave.cl
    line_gradients.cl listed_weights.cl losses.cl pool_gather.cl pool_scatter.cl relu_gradient.cl
    soft_median.cl update.cl weights_band.cl)
