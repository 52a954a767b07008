kueuec_component(tuner USES fixes)
