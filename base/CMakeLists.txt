espalier_library(base
    SOURCES cache_folder.cpp files.cpp large_pages.cpp names.cpp status.cpp text.cpp
    PUBLIC $<TARGET_NAME_IF_EXISTS:fmt::fmt>)
