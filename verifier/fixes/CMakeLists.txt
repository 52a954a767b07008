kueuec_component(fixes USES verifier)
