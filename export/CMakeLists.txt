espalier_library(export SOURCES compare.cpp export.cpp restrictions.cpp PUBLIC espalier_formats)
