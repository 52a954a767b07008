# What must exist before clang-tidy can read every source.
add_custom_target(generated_sources)

# A target is compiled as one translation unit, which takes a third of the time. So the names that a source file keeps
# to itself must be unique within its folder.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each target as one translation unit")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# Relative paths let ccache share the result between checkouts.
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)

# Each line is a folder, and then all the folders that it may include. scripts/check-layers.sh reads it.
set(layers_file ${PROJECT_BINARY_DIR}/layers.txt)
file(WRITE ${layers_file} "")

function(kueuec_set_warnings target)
  # In a unity build GCC takes each source file for a header, and warns of members whose type is the file's own.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wconversion -Wshadow -Wnon-virtual-dtor -Wno-sign-conversion -Wno-missing-field-initializers
    -Wno-subobject-linkage)
endfunction()

# kueuec_component(NAME [USES component...] [PRIVATE library...])
#
# One layer of the architecture: the sources of the current folder. It may include only the layers that it USES, and
# those that they use. They must be defined before it, so no two can use each other.
function(kueuec_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  list(TRANSFORM arg_USES PREPEND kueuec_)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  if(sources)
    add_library(kueuec_${name} STATIC ${sources})
    target_include_directories(kueuec_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
    target_link_libraries(kueuec_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
    kueuec_set_warnings(kueuec_${name})
  else()
    add_library(kueuec_${name} INTERFACE)
    target_link_libraries(kueuec_${name} INTERFACE ${arg_USES})
  endif()

  file(RELATIVE_PATH folders ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  foreach(used IN LISTS arg_USES)
    get_target_property(theirs ${used} KUEUEC_FOLDERS)
    list(APPEND folders ${theirs})
  endforeach()
  list(REMOVE_DUPLICATES folders)
  set_target_properties(kueuec_${name} PROPERTIES KUEUEC_FOLDERS "${folders}")
  list(JOIN folders " " line)
  file(APPEND ${layers_file} "${line}\n")
endfunction()
