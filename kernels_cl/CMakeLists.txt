espalier_library(kernels
    SOURCES band_layout.cpp bands.cpp blend.cpp cache_folder.cpp columns.cpp conv.cpp conv_shape.cpp
            device.cpp direct_conv.cpp discovery.cpp driver.cpp elementwise.cpp epilogue.cpp layout.cpp
            lines.cpp median.cpp median_network.cpp median_plan.cpp
            opencl.cpp packed_conv.cpp packed_weights.cpp peak.cpp planes.cpp pointwise.cpp pool.cpp
            program.cpp view.cpp wide_conv.cpp
    PUBLIC espalier_graph espalier_headers ${CMAKE_DL_LIBS})
espalier_programs(kernels
    blend.cl columns.cl conv_band.cl conv_vector.cl conv_wide.cl depthwise.cl depthwise_transposed.cl
    dot.cl elementwise.cl lines.cl median_bisection.cl median_network.cl median_ranks.cl
    peak.cl pointwise.cl pool.cl row_sums.cl)

if(NOT ESPALIER_RUNTIME_ONLY)
    add_subdirectory(train)
endif()
