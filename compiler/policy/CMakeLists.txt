kueuec_component(policy USES base)
