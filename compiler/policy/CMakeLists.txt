kueuec_component(policy
  SOURCES claims.cpp label_rules.cpp metadata.cpp names.cpp normalize.cpp policy.cpp validate.cpp
  USES base)
