espalier_test(boards SOURCES boards_test.cpp LINK espalier_boards)

add_library(faulty_driver MODULE faulty_driver.cpp)
target_link_libraries(faulty_driver PRIVATE espalier_headers ${CMAKE_DL_LIBS} -Wl,--no-as-needed OpenCL)
set_target_properties(faulty_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
