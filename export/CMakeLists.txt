espalier_library(export
    SOURCES adapt.cpp compare.cpp export.cpp histogram.cpp observations.cpp patch_moments.cpp
            portable.cpp quantize.cpp restrictions.cpp round_weights.cpp rounded_tensors.cpp
            rules.cpp ties.cpp
    PUBLIC espalier_formats)
