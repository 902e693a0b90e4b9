find_package(GTest REQUIRED)

espalier_library(test_support
    SOURCES support/networks.cpp support/scratch.cpp
    PUBLIC espalier_graph GTest::gmock)

foreach(folder base graph data formats sparsity kernels_cl export runtime trainer pipeline)
    add_subdirectory(${folder})
endforeach()
