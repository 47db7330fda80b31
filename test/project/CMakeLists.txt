cmake_minimum_required(VERSION 3.18)
project(squares LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_library(kernels STATIC squares.cu weight.cu)
set_target_properties(kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

add_executable(app main.cpp)
target_link_libraries(app kernels CUDA::cudart)
