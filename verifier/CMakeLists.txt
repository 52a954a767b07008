find_package(Z3 CONFIG REQUIRED)

kueuec_component(verifier
  SOURCES
    cheated.cpp
    claimant.cpp
    crew.cpp
    evictability.cpp
    findings.cpp
    formula.cpp
    guarantee.cpp
    inquiry.cpp
    jobs.cpp
    label_solving.cpp
    never_admitted.cpp
    node_reach.cpp
    offers.cpp
    oracle.cpp
    over_commit.cpp
    preemption_cycle.cpp
    random_script.cpp
    rehearsal.cpp
    smt.cpp
    story.cpp
    termination.cpp
    threats.cpp
    trace.cpp
    usage_model.cpp
    verifier.cpp
    world.cpp
  USES scenario
  PRIVATE z3::libz3)

add_subdirectory(fixes)
