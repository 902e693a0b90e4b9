add_subdirectory(runner)

# In the order in which `espalier boards` lists them.
foreach(name host linux am57x imx8mp raspberry-pi rk3588 qemu-aarch64 qemu-armhf
             jetson-orin rk3588-npu tda2 tda4vm)
    file(READ profiles/${name}.yaml text)
    string(APPEND entries "{\"${name}\", R\"yaml(${text})yaml\"},")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profiles/${name}.yaml)
endforeach()
configure_file(shipped_profiles.cpp.in shipped_profiles.cpp @ONLY)

espalier_library(boards
    SOURCES baseline.cpp board.cpp find_runner.cpp fit.cpp printed_times.cpp process.cpp shell.cpp
            tuning_store.cpp vendor.cpp verdict.cpp ${CMAKE_CURRENT_BINARY_DIR}/shipped_profiles.cpp
    PUBLIC espalier_export espalier_sparsity espalier_measuring)
