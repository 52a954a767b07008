kueuec_component(diff USES fixes)
