espalier_library(kernels
    SOURCES ../engine/conv/band_layout.cpp ../engine/conv/bands.cpp conv/columns.cpp conv/conv.cpp ../engine/conv/conv_shape.cpp
            conv/direct_conv.cpp conv/epilogue.cpp conv/packed_conv.cpp ../engine/conv/packed_weights.cpp
            conv/wide_conv.cpp
            device/cache_folder.cpp device/device.cpp device/discovery.cpp device/driver.cpp
            device/opencl.cpp device/peak.cpp device/program.cpp
            pool/median.cpp pool/median_network.cpp pool/median_plan.cpp pool/pool.cpp
            tensor/blend.cpp tensor/elementwise.cpp ../engine/tensor/layout.cpp tensor/lines.cpp
            ../engine/tensor/planes.cpp tensor/pointwise.cpp ../engine/tensor/view.cpp
    PUBLIC espalier_graph espalier_headers ${CMAKE_DL_LIBS})
espalier_programs(kernels
    conv/columns.cl conv/conv_band.cl conv/conv_vector.cl conv/conv_wide.cl conv/depthwise.cl
    conv/depthwise_transposed.cl conv/dot.cl
    device/peak.cl
    pool/median_bisection.cl pool/median_network.cl pool/median_ranks.cl pool/pool.cl
    tensor/blend.cl tensor/elementwise.cl tensor/lines.cl tensor/pointwise.cl tensor/row_sums.cl)

if(NOT ESPALIER_RUNTIME_ONLY)
    add_subdirectory(train)
endif()
