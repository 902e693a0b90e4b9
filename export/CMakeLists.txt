espalier_library(export SOURCES export.cpp PUBLIC espalier_formats)
