# An application of its own, which links Espalier's runtime: installed, or with
# -DESPALIER_GIT=URL built from source. It reads pictures with stb_image.h, from Debian's
# libstb-dev.
cmake_minimum_required(VERSION 3.25)
project(Classify LANGUAGES C)

if(ESPALIER_GIT)
    include(FetchContent)
    FetchContent_Declare(Espalier GIT_REPOSITORY ${ESPALIER_GIT} GIT_TAG main)
    FetchContent_MakeAvailable(Espalier)
else()
    find_package(Espalier REQUIRED)
endif()

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE Espalier::runtime)
