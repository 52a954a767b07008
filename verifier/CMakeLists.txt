find_package(Z3 CONFIG REQUIRED)

kueuec_component(verifier
  SOURCES
    baseline.cpp claims.cpp entitlement.cpp findings.cpp verifier.cpp
    smt/formula.cpp smt/solver_cache.cpp smt/smt.cpp
    context/fleet.cpp context/queue_summary.cpp context/jobs.cpp context/label_solving.cpp context/node_reach.cpp context/offers.cpp
    context/priorities.cpp context/rules.cpp context/context.cpp
    simulation/denial.cpp simulation/dry_run.cpp simulation/excerpt.cpp simulation/refusal.cpp simulation/simulator.cpp
    simulation/job_groups.cpp simulation/robustness.cpp simulation/schedule.cpp simulation/shrinking.cpp simulation/story.cpp simulation/trace.cpp
    search/lasso_search.cpp search/fuzzer.cpp search/seeds.cpp search/mutator.cpp search/fragmentation.cpp search/patterns.cpp search/random_script.cpp
    search/job_stream.cpp search/model_jobs.cpp search/step_jobs.cpp search/setup.cpp
    model/claimant.cpp model/coverage.cpp model/cycle.cpp model/flavor_scan.cpp model/preemptor.cpp model/reclaim.cpp
    model/state.cpp model/step.cpp model/suspects.cpp
    model/tree_model.cpp model/tree_usage.cpp model/usage_model.cpp model/victim_search.cpp
    proofs/circuits.cpp proofs/confinement.cpp proofs/covering.cpp proofs/cycle_graph.cpp proofs/digraph.cpp proofs/evictability.cpp
    proofs/fair_turn.cpp proofs/remedies.cpp proofs/settling.cpp proofs/trees.cpp
    checks/assertions.cpp checks/worker_pool.cpp checks/dispatch.cpp checks/guarantee.cpp checks/idle_lines.cpp checks/guarantee_decision.cpp
    checks/never_admitted.cpp checks/never_preempted.cpp checks/over_commit.cpp checks/preemption_cycle.cpp
    checks/reclaim.cpp checks/starvation.cpp checks/unschedulable.cpp checks/unused.cpp
    checks/unused_quota.cpp checks/usage_bound.cpp
  USES scenario
  PRIVATE z3::libz3)

add_subdirectory(fixes)
add_subdirectory(diff)
