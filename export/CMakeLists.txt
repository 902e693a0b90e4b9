espalier_library(export
    SOURCES compare.cpp export.cpp portable.cpp
            int8/balance.cpp int8/histogram.cpp int8/observations.cpp int8/patch_moments.cpp int8/quantize.cpp
            int8/round_weights.cpp int8/rounded_tensors.cpp int8/ties.cpp
            vendors/adapt.cpp vendors/restrictions.cpp vendors/rules.cpp
    PUBLIC espalier_formats)
