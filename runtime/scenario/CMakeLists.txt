kueuec_component(scenario SOURCES cluster.cpp outcome.cpp replay.cpp USES driver engine)
