kueuec_component(verifier_base USES policy)
