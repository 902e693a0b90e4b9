# Script: turns the OpenCL program INPUT into the header OUTPUT, with its #include lines expanded
# (each file once, by its path from ROOT), so that the driver needs no files at run time. Only the
# first mention counts, so a file that two others need must not be included under an #if.

cmake_minimum_required(VERSION 3.25)

file(READ ${INPUT} text)
set(seen "")
# Each file is a literal of its own, which the linker then keeps once for all programs.
set(cut ")opencl\", R\"opencl(")
while(text MATCHES "#include \"([^\"]+)\"")
    set(line "${CMAKE_MATCH_0}")
    set(path "${CMAKE_MATCH_1}")
    set(included "")
    if(NOT path IN_LIST seen)
        list(APPEND seen ${path})
        file(READ ${ROOT}/${path} included)
        string(REPLACE "#pragma once" "" included "${included}")
    endif()
    string(FIND "${text}" "${line}" start)
    string(LENGTH "${line}" length)
    math(EXPR end "${start} + ${length}")
    string(SUBSTRING "${text}" 0 ${start} before)
    string(SUBSTRING "${text}" ${end} -1 after)
    set(text "${before}${cut}${included}${cut}${after}")
endwhile()

# Comments and indents are a third of the text, and a board's library holds it all.
string(REGEX REPLACE " *//[^\n]*" "" text "${text}")
string(REGEX REPLACE "\n +" "\n " text "${text}")

cmake_path(GET INPUT STEM name)
file(WRITE ${OUTPUT}
    "#pragma once\n#include \"kernels_cl/device/program.h\"\n"
    "namespace espalier {\n"
    "inline constexpr const char* ${name}_cl_parts[]{R\"opencl(${text})opencl\"};\n"
    "inline constexpr Program ${name}_cl{\"${name}.cl\", ${name}_cl_parts};\n}\n")
