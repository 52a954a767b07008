kueuec_component(policy SOURCES names.cpp policy.cpp validate.cpp USES base)
