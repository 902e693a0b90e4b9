find_package(CLBlast REQUIRED)
find_package(OpenCL REQUIRED)

espalier_library(train_kernels
    SOURCES conv.cpp gemm.cpp layers.cpp losses.cpp pools.cpp update.cpp
    PUBLIC espalier_kernels
    PRIVATE clblast OpenCL::OpenCL)
espalier_programs(train_kernels
    add_slices.cl batch_norm.cl conv_weights.cl dropout.cl elementwise_gradient.cl line_gradients.cl
    losses.cl pool_gather.cl pool_scatter.cl relu_gradient.cl soft_median.cl update.cl)
