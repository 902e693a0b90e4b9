find_package(ZLIB REQUIRED)

espalier_library(data
    SOURCES array.cpp dataset.cpp gzip.cpp idx.cpp load.cpp normalization.cpp npy.cpp
    PUBLIC espalier_graph
    PRIVATE ZLIB::ZLIB)
