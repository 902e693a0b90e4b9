add_subdirectory(runner)

# In the order in which `espalier boards` lists them.
foreach(name host linux am57x android-adreno android-mali imx8mp raspberry-pi rk3588
             qemu-aarch64 qemu-armhf jetson-orin rk3588-npu tda2 tda4vm)
    file(READ profiles/${name}.yaml text)
    string(APPEND entries "{\"${name}\", R\"yaml(${text})yaml\"},")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profiles/${name}.yaml)
endforeach()
configure_file(shipped_profiles.cpp.in shipped_profiles.cpp @ONLY)

espalier_library(boards
    SOURCES tuning_store.cpp
            transport/board.cpp transport/find_runner.cpp transport/printed_times.cpp
            transport/process.cpp transport/remote.cpp transport/shell.cpp transport/vendor.cpp
            verdict/baseline.cpp verdict/fit.cpp verdict/verdict.cpp
            ${CMAKE_CURRENT_BINARY_DIR}/shipped_profiles.cpp
    PUBLIC espalier_export espalier_sparsity espalier_measuring)
