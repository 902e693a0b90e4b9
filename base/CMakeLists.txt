espalier_library(base SOURCES files.cpp names.cpp PUBLIC fmt::fmt)
