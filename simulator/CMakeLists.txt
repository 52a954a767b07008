kueuec_component(simulator USES verifier)
