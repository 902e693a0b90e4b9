# simd/ is compiled once for each instruction set of the target. It needs no library, so the same
# objects serve the ordinary build and the portable one.
set(sets plain)
# These add an instruction for four products of bytes, and so have only the integer kernels.
set(dot_sets)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    list(APPEND sets avx2 avx512)
    set(avx2_flags -mavx2 -mfma)
    set(avx512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mbmi2)
    set(dot_sets avx2_vnni avx512_vnni)
    set(avx2_vnni_flags ${avx2_flags} -mavxvnni)
    set(avx512_vnni_flags ${avx512_flags} -mavx512vnni)
elseif(CMAKE_SIZEOF_VOID_P EQUAL 8 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(sets neon)
    set(dot_sets neon_dot)
    set(neon_dot_flags -march=armv8.2-a+dotprod)
    if(ESPALIER_DOT_FLAGS)
        set(neon_dot_flags ${ESPALIER_DOT_FLAGS})
    endif()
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
function(espalier_vector_table table set source)
    add_library(espalier_simd_${table} OBJECT ${source})
    espalier_compile_portably(espalier_simd_${table})
    target_compile_definitions(espalier_simd_${table} PRIVATE ESPALIER_KERNELS=${table})
    target_compile_options(espalier_simd_${table} PRIVATE
        -O2 -ffp-contract=off -fno-math-errno -fno-exceptions -fno-asynchronous-unwind-tables ${${set}_flags})
    target_link_libraries(espalier_simd PRIVATE espalier_simd_${table})
endfunction()
foreach(set ${sets})
    espalier_vector_table(${set}_kernels ${set} simd/kernels.cpp)
endforeach()
foreach(set ${sets} ${dot_sets})
    espalier_vector_table(${set}_integers ${set} simd/integers/kernels.cpp)
endforeach()

espalier_library(native
    SOURCES native_engine.cpp
            conv/band_launch.cpp conv/conv.cpp conv/layer.cpp conv/spread.cpp conv/winograd.cpp
            device/cpu.cpp device/processor.cpp device/thread_pool.cpp
            integers/conv.cpp integers/native_integers.cpp
            pool/median.cpp pool/median_program.cpp pool/median_ranks.cpp pool/padded_plane.cpp
            pool/pool.cpp
            tensor/blend.cpp tensor/elementwise.cpp tensor/lines.cpp tensor/multiply.cpp
    PUBLIC espalier_engine espalier_simd -pthread)
