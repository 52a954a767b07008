kueuec_component(engine USES table)
