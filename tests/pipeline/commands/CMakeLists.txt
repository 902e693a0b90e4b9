espalier_test(commands SOURCES cancel_test.cpp outcomes_test.cpp ranks_test.cpp
    LINK espalier_pipeline espalier_formats)
