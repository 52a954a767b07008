find_program(ANTLR_EXECUTABLE antlr4 REQUIRED)
# The runtime has no CMake package.
find_library(ANTLR_LIBRARY antlr4-runtime REQUIRED)
find_path(ANTLR_INCLUDE_DIR antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
# `antlr4` runs the first `java` on PATH, which in an environment that is not activated is the wrong one or none.
find_program(ANTLR_JAVA java REQUIRED)

# kueuec_grammar(TARGET GRAMMAR NAMESPACE)
#
# A library of the lexer and the parser for a combined grammar. Their headers are system headers to its users.
function(kueuec_grammar target grammar namespace)
  cmake_path(GET grammar STEM name)
  cmake_path(GET ANTLR_JAVA PARENT_PATH java_folder)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(files ${name}Lexer.cpp ${name}Lexer.h ${name}Parser.cpp ${name}Parser.h)
  list(TRANSFORM files PREPEND ${folder}/)
  add_custom_command(
    OUTPUT ${files}
    COMMAND ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${java_folder}
            ${ANTLR_EXECUTABLE} -Dlanguage=Cpp -Werror -no-listener -no-visitor -package ${namespace}
            -Xexact-output-dir -o ${folder} ${name}.g4
    # A relative path keeps the checkout's location out of the output, which ccache can then share.
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/grammar
    DEPENDS ${PROJECT_SOURCE_DIR}/grammar/${grammar}
    COMMENT "Generating the parser for ${grammar}"
    VERBATIM)
  add_custom_target(${target}_sources DEPENDS ${files})
  add_dependencies(generated_sources ${target}_sources)

  add_library(${target} STATIC ${files})
  add_dependencies(${target} ${target}_sources)
  target_include_directories(${target} SYSTEM PUBLIC ${folder} ${ANTLR_INCLUDE_DIR})
  target_link_libraries(${target} PUBLIC ${ANTLR_LIBRARY} Threads::Threads)
endfunction()
