kueuec_test(cli
  SOURCES adoption_test.cpp commands_test.cpp corpus_test.cpp diff_test.cpp documents_test.cpp editors_test.cpp evidence_test.cpp
          examples_test.cpp explain_test.cpp fixes_test.cpp formats_test.cpp language_test.cpp layers_test.cpp
          pages_test.cpp project_test.cpp real_files_test.cpp rendering_test.cpp shipping_test.cpp simulate_test.cpp
          versions_test.cpp ../verifier/generator.cpp
  USES base)
target_compile_definitions(cli_test PRIVATE KUEUEC_PREFIX="${CMAKE_PREFIX_PATH}")
add_dependencies(cli_test kueuec)
