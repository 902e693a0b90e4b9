espalier_library(graph
    SOURCES builder.cpp graph.cpp operators.cpp reference.cpp rewrite.cpp selection_network.cpp
            shapes.cpp summary.cpp tensor.cpp window.cpp
    PUBLIC espalier_base)
