kueuec_component(policy SOURCES metadata.cpp names.cpp normalize.cpp policy.cpp validate.cpp USES base)
