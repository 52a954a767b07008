file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
kueuec_test(cli SOURCES ${sources} ../verifier/generator.cpp USES base)
target_compile_definitions(cli_test PRIVATE KUEUEC_PREFIX="${CMAKE_PREFIX_PATH}")
add_dependencies(cli_test kueuec)
