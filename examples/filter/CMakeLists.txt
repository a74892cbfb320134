cmake_minimum_required(VERSION 3.16)
project(filter CXX)

find_package(hipjit 1.0 REQUIRED)
add_executable(filter filter.cc)
target_link_libraries(filter PRIVATE hipjit::hipjit)
