espalier_library(sparsity
    SOURCES allocation.cpp census.cpp families.cpp filters.cpp forecast.cpp layers.cpp magnitude.cpp
            masks.cpp obstacles.cpp outcome.cpp pattern.cpp plan.cpp remove_bundles.cpp schedule.cpp
            steps.cpp tally.cpp trace_channels.cpp
    PUBLIC espalier_graph)
