find_package(CLBlast REQUIRED)
find_package(OpenCL REQUIRED)

espalier_library(train_kernels
    SOURCES batch_norm.cpp layers.cpp losses.cpp panel_products.cpp pools.cpp update.cpp
            wide_solver.cpp
            conv/conv.cpp conv/conv_weights.cpp conv/gemm.cpp conv/gemm_tuner.cpp
            conv/gradient_bands.cpp conv/listed_conv.cpp conv/phases.cpp conv/tuning.cpp
    PUBLIC espalier_kernels
    PRIVATE clblast OpenCL::OpenCL)
espalier_programs(train_kernels
    batch_norm.cl dropout.cl elementwise_gradient.cl line_gradients.cl losses.cl panel_products.cl
    pool_gather.cl pool_scatter.cl relu_gradient.cl soft_median.cl standardize_gradient.cl update.cl
    wide_solver.cl conv/add_slices.cl conv/conv_weights.cl conv/interleave.cl conv/listed_weights.cl
    conv/weights_band.cl conv/wide_weights.cl)
