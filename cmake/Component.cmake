# What must exist before clang-tidy can read every source.
add_custom_target(generated_sources)

function(kueuec_set_warnings target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wconversion -Wshadow -Wnon-virtual-dtor -Wno-sign-conversion -Wno-missing-field-initializers)
endfunction()

# kueuec_component(NAME SOURCES file... [USES component...] [PRIVATE library...])
#
# One layer of the architecture. It links only the layers that it USES, so an arrow that points back fails to link.
function(kueuec_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PRIVATE")
  list(TRANSFORM arg_USES PREPEND kueuec_)
  add_library(kueuec_${name} STATIC ${arg_SOURCES})
  target_include_directories(kueuec_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(kueuec_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  kueuec_set_warnings(kueuec_${name})
endfunction()
