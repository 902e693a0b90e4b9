# espalier_fuzzer(NAME LIBRARY...) makes fuzz_NAME from NAME.cpp; scripts/fuzz runs it. Other builds
# only compile the file, so that it is linted and keeps up with the code that it calls.
function(espalier_fuzzer name)
    if(ESPALIER_FUZZ)
        add_executable(fuzz_${name} ${name}.cpp entry.cpp)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz_${name} OBJECT ${name}.cpp)
    endif()
    target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
endfunction()

espalier_fuzzer(checkpoint espalier_trainer)
espalier_fuzzer(cifar espalier_data)
espalier_fuzzer(config espalier_config)
espalier_fuzzer(idx espalier_data)
espalier_fuzzer(image espalier_data)
espalier_fuzzer(npy espalier_data)
espalier_fuzzer(onnx espalier_formats)
