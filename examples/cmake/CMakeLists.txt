# The text model is the source, and the header is made from it whenever it changes:
#     cmake -S . -B build && cmake --build build && build/fan
cmake_minimum_required(VERSION 3.18)
project(fan C)

find_program(TREEGEN treegen REQUIRED)

add_custom_command(
  OUTPUT fan.h
  COMMAND "${TREEGEN}" export "${CMAKE_CURRENT_SOURCE_DIR}/fan.tree" -o fan.h --input-type int16
  DEPENDS fan.tree
  VERBATIM)

add_executable(fan main.c fan.h)
set_target_properties(fan PROPERTIES C_STANDARD 99)
target_include_directories(fan PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
