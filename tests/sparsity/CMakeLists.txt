espalier_test(sparsity
    SOURCES forecast/jacinto_logs_test.cpp forecast/plan_test.cpp
            pruning/blocks_test.cpp pruning/filters_test.cpp
            pruning/scopes_test.cpp pruning/steps_test.cpp
    LINK espalier_caffe espalier_sparsity)
