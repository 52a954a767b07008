find_package(Z3 CONFIG REQUIRED)

kueuec_component(verifier
  SOURCES
    besieger.cpp
    cheated.cpp
    circuits.cpp
    claimant.cpp
    crew.cpp
    cycle_graph.cpp
    digraph.cpp
    dry_run.cpp
    evictability.cpp
    fair_turn.cpp
    findings.cpp
    formula.cpp
    guarantee.cpp
    habits.cpp
    hunt.cpp
    inquiry.cpp
    jobs.cpp
    label_solving.cpp
    never_admitted.cpp
    node_reach.cpp
    offers.cpp
    oracle.cpp
    over_commit.cpp
    overtaking.cpp
    plot.cpp
    preemption_cycle.cpp
    priorities.cpp
    random_script.cpp
    reclaim.cpp
    refusal.cpp
    rehearsal.cpp
    shrinking.cpp
    siege.cpp
    situation.cpp
    smt.cpp
    starvation.cpp
    story.cpp
    termination.cpp
    threats.cpp
    trace.cpp
    trees.cpp
    usage_model.cpp
    verifier.cpp
    world.cpp
  USES scenario
  PRIVATE z3::libz3)

add_subdirectory(fixes)
