include(${PROJECT_SOURCE_DIR}/cmake/Antlr.cmake)
kueuec_grammar(kueuec_grammar Kq.g4 kueuec::grammar)

# The standard library becomes one initializer for each module. Editing a module configures the build again.
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/stdlib/policies/*.kq)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
set(initializers "")
foreach(module IN LISTS modules)
  cmake_path(GET module STEM name)
  file(READ ${module} text)
  string(APPEND initializers "StandardModule{\"std/${name}\", R\"kq(${text})kq\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/standard_modules.inc CONTENT "@initializers@" @ONLY)

kueuec_component(language USES policy PRIVATE kueuec_grammar)
