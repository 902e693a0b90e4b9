# What `cmake --install` and CPack put where. The build folder has the same shape, so that
# bin/espalier finds the runners and the sources in the same way in both.

include(CMakePackageConfigHelpers)

install(TARGETS espalier-runner)
install(TARGETS espalier_c_api EXPORT Espalier INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Espalier)
install(EXPORT Espalier NAMESPACE Espalier:: FILE EspalierConfig.cmake DESTINATION ${package})
write_basic_package_version_file(EspalierConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/EspalierConfigVersion.cmake DESTINATION ${package})
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/espalier.pc.in espalier.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/espalier.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
if(ESPALIER_RUNTIME_ONLY)
    return()
endif()

install(TARGETS espalier)
install(DIRECTORY configs examples DESTINATION share/espalier)
install(DIRECTORY docs DESTINATION share/doc/espalier)
install(FILES README.md DESTINATION share/doc/espalier)
install(FILES LICENSE DESTINATION share/doc/espalier RENAME copyright)

# For building a runner with a vendor's SDK.
install(DIRECTORY base boards cmake engine graph kernels_cl kernels_cpu runtime DESTINATION share/espalier/source)
install(FILES CMakeLists.txt DESTINATION share/espalier/source)
# In the build folder it is a file that names them: a link would make a loop.
file(WRITE ${PROJECT_BINARY_DIR}/share/espalier/source ${PROJECT_SOURCE_DIR})

include(ExternalProject)
if(ESPALIER_RUNNERS)
    file(GLOB from_pypi ${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/ziglang)
    find_program(ESPALIER_ZIG zig HINTS ${from_pypi} REQUIRED DOC "scripts/install-peers brings it")
endif()
foreach(architecture ${ESPALIER_RUNNERS})
    set(folder share/espalier/boards/${architecture})
    ExternalProject_Add(runner_${architecture}
        SOURCE_DIR ${PROJECT_SOURCE_DIR}
        PREFIX cross/${architecture}
        INSTALL_DIR ${PROJECT_BINARY_DIR}/${folder}
        CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/cmake/toolchains/zig.cmake
                   -DESPALIER_ARCHITECTURE=${architecture} -DESPALIER_ZIG=${ESPALIER_ZIG}
                   -DESPALIER_RUNTIME_ONLY=ON -DCMAKE_INSTALL_PREFIX=<INSTALL_DIR>
                   -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_MESSAGE=NEVER
                   -DESPALIER_UNITY=${ESPALIER_UNITY} -DESPALIER_GOOGLETEST=${ESPALIER_GOOGLETEST}
                   -DCMAKE_COMPILE_WARNING_AS_ERROR=${CMAKE_COMPILE_WARNING_AS_ERROR}
        BUILD_ALWAYS ON)
    install(DIRECTORY ${PROJECT_BINARY_DIR}/${folder}/ DESTINATION ${folder} USE_SOURCE_PERMISSIONS)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME espalier)
set(CPACK_PACKAGE_CONTACT "The Espalier project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "It trains with OpenCL, prunes on a schedule, exports sparse ONNX, and checks\non the board that the model is right and meets its deadline.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# dpkg-shlibdeps cannot read the ARM files, so the libraries are listed; a test compares the two.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libgcc-s1, libstdc++6 (>= 12), libclblast1, libfmt9, \
libjpeg62-turbo, liblmdb0, libonnx1, libopenblas0-serial, libopenmpi3, libpng16-16, libprotobuf32, libstb0, libtiff6, libutf8proc2, libwebp7, \
libwebpdemux2, libyaml-cpp0.7, libzip4, zlib1g, \
ocl-icd-libopencl1 | libopencl1, pocl-opencl-icd | opencl-icd, openssh-client")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openmpi-bin, qemu-user, libc6-arm64-cross, libc6-armhf-cross")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "dataset-fashion-mnist")
include(CPack)
