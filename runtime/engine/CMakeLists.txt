kueuec_component(engine
  SOURCES agenda.cpp assignment.cpp census.cpp classical_victims.cpp cycle.cpp engine.cpp explanation.cpp
          fair_victims.cpp forecast.cpp inlets.cpp ledger.cpp nodes.cpp placement.cpp proposal.cpp rankings.cpp
          reasons.cpp shapes.cpp shares.cpp state.cpp swap.cpp tournament.cpp victims.cpp waiting_line.cpp
  USES table)
