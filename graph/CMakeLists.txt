espalier_library(graph
    SOURCES batch.cpp builder.cpp graph.cpp output_shape.cpp quantization.cpp rewrite.cpp shapes.cpp
            sharing.cpp summary.cpp
            operators/axes.cpp operators/operators.cpp operators/selection_network.cpp
            operators/window.cpp
            reference/conv.cpp reference/reference.cpp
            tensor/filters.cpp tensor/tensor.cpp
    PUBLIC espalier_base)
