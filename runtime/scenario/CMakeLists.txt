kueuec_component(scenario USES driver engine PRIVATE simdjson::simdjson)
