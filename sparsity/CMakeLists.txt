espalier_library(sparsity
    SOURCES allocation.cpp layers.cpp masks.cpp pattern.cpp schedule.cpp tally.cpp
            channels/families.cpp channels/move_bundles.cpp channels/trace_channels.cpp
            forecast/census.cpp forecast/forecast.cpp forecast/obstacles.cpp forecast/outcome.cpp
            pruning/blocks.cpp pruning/filters.cpp pruning/magnitude.cpp pruning/plan.cpp
            pruning/projection.cpp pruning/steps.cpp
    PUBLIC espalier_graph)
