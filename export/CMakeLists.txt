espalier_library(export SOURCES compare.cpp export.cpp PUBLIC espalier_formats)
