cmake_minimum_required(VERSION 3.25)
project(embed_example LANGUAGES CXX)

if(NOT TARGET kueuec::engine)
  find_package(kueuec 0.1 REQUIRED)
endif()

add_executable(embed_example main.cpp)
target_link_libraries(embed_example PRIVATE kueuec::engine)
