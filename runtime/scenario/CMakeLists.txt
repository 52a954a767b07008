kueuec_component(scenario SOURCES cluster.cpp outcome.cpp outline.cpp replay.cpp USES driver engine PRIVATE simdjson::simdjson)
