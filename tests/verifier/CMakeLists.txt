kueuec_test(verifier
  SOURCES checks_test.cpp claims_attack_test.cpp claims_test.cpp corpus_test.cpp dispatch_test.cpp documents_test.cpp
          exhaustive_test.cpp generator.cpp hardware_test.cpp library_test.cpp liveness_test.cpp refutation.cpp soundness_test.cpp timing_test.cpp
          unschedulable_test.cpp unused_test.cpp verified.cpp
  USES verifier)
# The attacks are the only tests that are worth optimising.
set_source_files_properties(exhaustive_test.cpp refutation.cpp soundness_test.cpp PROPERTIES COMPILE_OPTIONS -O2)
kueuec_test(fixes SOURCES edits_test.cpp fixes_test.cpp USES fixes)
kueuec_test(diff SOURCES diff_test.cpp transition_attack_test.cpp ../compiler/loaded.cpp USES diff)
