find_package(PkgConfig REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

# The settings of trainer/, sparsity/ and formats/ are plain headers, so those need not be linked.
espalier_library(config
    SOURCES config.cpp data_keys.cpp fields.cpp model.cpp model_keys.cpp overrides.cpp profile.cpp
            sparsity_keys.cpp stage_keys.cpp text.cpp values.cpp yaml.cpp yaml_parser.cpp
    PUBLIC espalier_graph
    PRIVATE espalier_boards espalier_data PkgConfig::utf8proc yaml-cpp)
