espalier_library(graph
    SOURCES batch.cpp builder.cpp graph.cpp integer_layers.cpp layer_names.cpp output_shape.cpp normalization.cpp patches.cpp ports.cpp
            quantization.cpp rewrite.cpp shapes.cpp sharing.cpp summary.cpp
            operators/axes.cpp operators/operators.cpp operators/selection_network.cpp
            operators/window.cpp
            reference/conv.cpp reference/functions.cpp reference/integers.cpp reference/reference.cpp
            tensor/filters.cpp tensor/tensor.cpp
    PUBLIC espalier_base)
