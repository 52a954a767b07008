kueuec_component(kueue USES policy)
