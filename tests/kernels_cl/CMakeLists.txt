espalier_test(device SOURCES device_test.cpp LINK espalier_kernels)
espalier_test(kernels SOURCES conv_test.cpp layers_test.cpp pool_test.cpp LINK espalier_train_kernels)
set_tests_properties(kernels PROPERTIES COST 100)

# The same cases as other devices would run them.
function(kernels_under name variable filter)
    add_test(NAME kernels_${name} COMMAND kernels_test --gtest_brief=1 --gtest_filter=${filter})
    set_tests_properties(kernels_${name} PROPERTIES LABELS full ENVIRONMENT ${variable})
endfunction()
kernels_under(4_floats ESPALIER_VECTOR_WIDTH=4 */vector)
kernels_under(8_floats ESPALIER_VECTOR_WIDTH=8 */vector)
kernels_under(16_floats ESPALIER_VECTOR_WIDTH=16 */vector)
kernels_under(small_work_groups POCL_MAX_WORK_GROUP_SIZE=64 */wide)

# Oclgrind reports on stderr and leaves the exit status alone. Its messages all name the kernel.
foreach(shape vector wide)
    add_test(NAME oclgrind_${shape}
        COMMAND oclgrind --data-races --check-api $<TARGET_FILE:kernels_test> --gtest_filter=*/${shape})
    set_tests_properties(oclgrind_${shape} PROPERTIES
        LABELS full COST 200 FAIL_REGULAR_EXPRESSION "Kernel:;Oclgrind - ;OCLGRIND FATAL")
endforeach()
