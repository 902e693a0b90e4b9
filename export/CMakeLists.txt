espalier_library(export
    SOURCES compare.cpp export.cpp histogram.cpp portable.cpp quantize.cpp restrictions.cpp
    PUBLIC espalier_formats)
