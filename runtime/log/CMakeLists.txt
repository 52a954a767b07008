find_package(spdlog CONFIG REQUIRED)

kueuec_component(log USES base PRIVATE spdlog::spdlog)
