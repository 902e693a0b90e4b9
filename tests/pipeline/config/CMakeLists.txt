espalier_test(config SOURCES config_test.cpp LINK espalier_config)
target_compile_definitions(config_test PRIVATE ESPALIER_CONFIGS="${PROJECT_SOURCE_DIR}/configs")
