espalier_library(caffe
    SOURCES caffemodel.cpp caffemodel.proto fillers.cpp inputs.cpp layer_builder.cpp layer_types.cpp
            network.cpp plain_layers.cpp prototxt.cpp read.cpp weighted_layers.cpp write.cpp
    PUBLIC espalier_graph
    PRIVATE espalier_cut_advice protobuf::libprotobuf)
protobuf_generate(TARGET espalier_caffe)
target_include_directories(espalier_caffe SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
