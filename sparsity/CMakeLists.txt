espalier_library(sparsity
    SOURCES census.cpp forecast.cpp layers.cpp magnitude.cpp masks.cpp obstacles.cpp outcome.cpp
            plan.cpp schedule.cpp steps.cpp
    PUBLIC espalier_graph)
