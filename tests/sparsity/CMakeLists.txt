espalier_test(sparsity
    SOURCES jacinto_logs_test.cpp plan_test.cpp steps_test.cpp
    LINK espalier_caffe espalier_sparsity)
