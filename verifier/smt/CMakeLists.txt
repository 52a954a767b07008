find_package(Z3 CONFIG REQUIRED)

kueuec_component(verifier_smt USES verifier_base PRIVATE z3::libz3)
