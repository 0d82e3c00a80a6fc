# The text model is the source, and the header is made from it whenever it changes:
#     cmake -S . -B build && cmake --build build && build/play
cmake_minimum_required(VERSION 3.18)
project(play CXX)

find_program(TREEGEN treegen REQUIRED)

set(header "${CMAKE_CURRENT_BINARY_DIR}/generated/weather.hpp")
add_custom_command(
  OUTPUT "${header}"
  COMMAND "${TREEGEN}" export "${CMAKE_CURRENT_SOURCE_DIR}/weather.tree" -o "${header}"
  DEPENDS weather.tree
  VERBATIM)

add_executable(play main.cpp "${header}")
target_compile_features(play PRIVATE cxx_std_17)
target_compile_options(play PRIVATE $<$<CXX_COMPILER_ID:MSVC>:/utf-8>)
target_include_directories(play PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
