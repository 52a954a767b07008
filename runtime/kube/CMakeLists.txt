find_package(CURL 8 REQUIRED)

kueuec_component(kube
  SOURCES cache.cpp client.cpp event_loop.cpp kubeconfig.cpp object.cpp
  USES base
  PRIVATE CURL::libcurl)
