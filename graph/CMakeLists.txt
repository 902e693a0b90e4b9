espalier_library(graph
    SOURCES axes.cpp batch.cpp builder.cpp filters.cpp graph.cpp operators.cpp output_shape.cpp quantization.cpp
            reference.cpp reference_conv.cpp rewrite.cpp selection_network.cpp shapes.cpp sharing.cpp summary.cpp
            tensor.cpp window.cpp
    PUBLIC espalier_base)
