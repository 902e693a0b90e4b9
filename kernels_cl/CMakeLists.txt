find_package(OpenCL REQUIRED)

espalier_library(kernels
    SOURCES conv.cpp device.cpp discovery.cpp layout.cpp opencl.cpp planes.cpp pointwise.cpp
            pool.cpp program.cpp
    PUBLIC espalier_graph OpenCL::OpenCL)
target_compile_definitions(espalier_kernels PUBLIC CL_TARGET_OPENCL_VERSION=120)
espalier_programs(kernels conv_vector.cl conv_wide.cl layout.cl pointwise.cl pool.cl row_sums.cl)

add_subdirectory(train)
