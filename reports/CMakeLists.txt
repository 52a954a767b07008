kueuec_component(reports USES diff tuner)
target_compile_definitions(kueuec_reports PRIVATE KUEUEC_VERSION="${PROJECT_VERSION}")
