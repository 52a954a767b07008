kueuec_component(policy
  SOURCES claims.cpp label_rules.cpp metadata.cpp names.cpp normalize.cpp policy.cpp rule_limits.cpp validate.cpp
  USES base)
