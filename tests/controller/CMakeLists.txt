kueuec_test(bookkeeper SOURCES bookkeeper_test.cpp USES controller test_cluster)

kueuec_test(controller AS_ONE
  SOURCES admission_test.cpp checks_test.cpp edits_test.cpp lab.cpp policy_test.cpp start_test.cpp
  USES controller test_cluster)
add_dependencies(controller_test kueuec)

# The same again under Kueue's own definitions, whose schemas check every write. It needs the corpus.
add_test(NAME controller-with-kueue-crds COMMAND controller_test "~[start]")
set_tests_properties(controller-with-kueue-crds PROPERTIES
  ENVIRONMENT KUEUEC_TEST_KUEUE_CRDS=1 SKIP_RETURN_CODE 4 TIMEOUT 600)
