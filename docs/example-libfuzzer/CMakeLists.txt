cmake_minimum_required(VERSION 3.25)
project(despeckle-fuzz LANGUAGES CXX)

find_package(dxp-fuzz REQUIRED)
add_executable(despeckle-fuzz despeckle.cc)
target_link_libraries(despeckle-fuzz PRIVATE dxp-fuzz::libfuzzer)
target_compile_options(despeckle-fuzz PRIVATE -g -O1 -fsanitize=fuzzer-no-link,address)
target_link_options(despeckle-fuzz PRIVATE -fsanitize=address)
