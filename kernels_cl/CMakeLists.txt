find_package(OpenCL REQUIRED)

espalier_library(kernels
    SOURCES blend.cpp columns.cpp conv.cpp device.cpp discovery.cpp elementwise.cpp layout.cpp
            lines.cpp opencl.cpp planes.cpp pointwise.cpp pool.cpp program.cpp view.cpp
    PUBLIC espalier_graph OpenCL::OpenCL)
target_compile_definitions(espalier_kernels PUBLIC CL_TARGET_OPENCL_VERSION=120)
espalier_programs(kernels
    blend.cl columns.cl conv_vector.cl conv_wide.cl elementwise.cl lines.cl pointwise.cl pool.cl
    row_sums.cl)

add_subdirectory(train)
