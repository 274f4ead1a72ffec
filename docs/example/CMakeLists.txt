cmake_minimum_required(VERSION 3.25)
project(scanner-fuzz LANGUAGES CXX)

find_package(dxp-fuzz REQUIRED)
add_executable(scanner-fuzz main.cc)
target_link_libraries(scanner-fuzz PRIVATE dxp-fuzz::api)
