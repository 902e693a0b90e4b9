# simd/ is compiled once for each instruction set of the target. It needs no library, so the same
# objects serve the ordinary build and the portable one.
set(sets plain)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    list(APPEND sets avx2 avx512)
    set(avx2_flags -mavx2 -mfma)
    set(avx512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mbmi2)
elseif(CMAKE_SIZEOF_VOID_P EQUAL 8 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(sets neon)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm|aarch64)")
    list(APPEND sets neon)
    # This NEON takes denormals for zero, so GCC uses it only if told that it may be inexact.
    set(neon_flags $<$<CXX_COMPILER_ID:GNU>:-march=armv7-a -funsafe-math-optimizations
                   -fno-associative-math -fno-reciprocal-math -fsigned-zeros> -mfpu=neon)
    if(ESPALIER_NEON_FLAGS)
        set(neon_flags ${ESPALIER_NEON_FLAGS})
    endif()
endif()

add_library(espalier_simd STATIC)
set_target_properties(espalier_simd PROPERTIES LINKER_LANGUAGE CXX)
foreach(set ${sets})
    add_library(espalier_simd_${set} OBJECT simd/kernels.cpp)
    espalier_compile_portably(espalier_simd_${set})
    target_compile_definitions(espalier_simd_${set} PRIVATE ESPALIER_KERNELS=${set}_kernels)
    target_compile_options(espalier_simd_${set} PRIVATE
        -O2 -ffp-contract=off -fno-math-errno ${${set}_flags})
    target_link_libraries(espalier_simd PRIVATE espalier_simd_${set})
endforeach()

espalier_library(native
    SOURCES native_engine.cpp
            conv/conv.cpp conv/layer.cpp conv/spread.cpp conv/winograd.cpp
            device/cpu.cpp device/processor.cpp device/thread_pool.cpp
            pool/median.cpp pool/median_ranks.cpp pool/padded_plane.cpp pool/pool.cpp
            tensor/blend.cpp tensor/elementwise.cpp tensor/lines.cpp tensor/multiply.cpp
    PUBLIC espalier_engine espalier_simd -pthread)
