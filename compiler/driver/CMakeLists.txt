kueuec_component(driver USES jobs kueue language table)
