kueuec_test_library(test_cluster SOURCES control_plane.cpp proxy.cpp relay.cpp USES kube test_support)
target_link_libraries(kueuec_test_cluster PRIVATE kueuec_httplib)

kueuec_test(kubeconfig SOURCES kubeconfig_test.cpp USES kube)
kueuec_test(kube AS_ONE SOURCES client_test.cpp connection_test.cpp USES test_cluster)
