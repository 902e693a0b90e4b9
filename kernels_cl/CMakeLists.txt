espalier_library(kernels
    SOURCES opencl_engine.cpp
            conv/band_conv.cpp conv/columns.cpp conv/conv.cpp conv/direct_conv.cpp
            device/device.cpp device/discovery.cpp device/driver.cpp
            device/opencl.cpp device/peak.cpp device/pocl_cache.cpp device/program.cpp
            integers/opencl_integers.cpp
            pool/median.cpp pool/median_plan.cpp pool/pool.cpp
            tensor/blend.cpp tensor/elementwise.cpp tensor/epilogue.cpp tensor/lines.cpp tensor/multiply.cpp
            tensor/planes.cpp tensor/pointwise.cpp
            wide/strips.cpp wide/tiles.cpp
    PUBLIC espalier_engine espalier_headers ${CMAKE_DL_LIBS})
espalier_programs(kernels
    conv/columns.cl conv/conv_band.cl conv/conv_vector.cl conv/depthwise.cl
    conv/depthwise_transposed.cl conv/dot.cl
    device/peak.cl
    integers/average.cl integers/byte_median.cl integers/bytes.cl
    pool/median_bisection.cl pool/median_network.cl pool/median_ranks.cl pool/pool.cl
    tensor/blend.cl tensor/elementwise.cl tensor/lines.cl tensor/multiply.cl tensor/pointwise.cl
    tensor/row_sums.cl tensor/standardize.cl
    wide/strips.cl wide/tiles.cl)

if(NOT ESPALIER_RUNTIME_ONLY)
    add_subdirectory(train)
endif()
