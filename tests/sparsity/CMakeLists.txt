espalier_test(sparsity
    SOURCES filters_test.cpp jacinto_logs_test.cpp plan_test.cpp scopes_test.cpp steps_test.cpp
    LINK espalier_caffe espalier_sparsity)
