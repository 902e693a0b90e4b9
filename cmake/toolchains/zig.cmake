# The ARM builds that ship. Zig's compiler links against an old glibc, where Debian's needs its own.
# Give -DESPALIER_ARCHITECTURE=aarch64 or armhf, and -DESPALIER_ZIG=the program.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ESPALIER_ARCHITECTURE ESPALIER_ZIG)
set(CMAKE_SYSTEM_NAME Linux)
if(ESPALIER_ARCHITECTURE STREQUAL aarch64)
    set(CMAKE_SYSTEM_PROCESSOR aarch64)
    set(CMAKE_CXX_COMPILER ${ESPALIER_ZIG} c++ -target aarch64-linux-gnu.2.27)
    set(ESPALIER_DOT_FLAGS -mcpu=generic+v8_2a+dotprod)
else()
    set(CMAKE_SYSTEM_PROCESSOR arm)
    # As Debian's armhf, which need not have NEON.
    set(CMAKE_CXX_COMPILER ${ESPALIER_ZIG} c++ -target arm-linux-gnueabihf.2.27
        -mcpu=generic+v7a+vfp3d16+thumb2-neon-d32)
    set(ESPALIER_NEON_FLAGS -mcpu=generic+v7a+neon+thumb2)
    set(ESPALIER_SMALL_CODE_FLAGS -mcpu=generic+v7a+vfp3d16+thumb2+thumb_mode-neon-d32)
endif()
# Zig would add debugging information, and the compiler's own checks need no link.
set(CMAKE_CXX_FLAGS_INIT -g0)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
