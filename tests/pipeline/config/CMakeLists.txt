espalier_test(config
    SOURCES config_test.cpp overrides_test.cpp refusal_test.cpp yaml_test.cpp
    LINK espalier_config)
target_compile_definitions(config_test PRIVATE ESPALIER_CONFIGS="${PROJECT_SOURCE_DIR}/configs")
