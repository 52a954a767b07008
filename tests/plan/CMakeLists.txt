# No client is linked, so these tests cannot reach a server.
kueuec_test(plan SOURCES deadlines_test.cpp intake_test.cpp lifecycle_test.cpp planned_job.cpp
  USES controller_plan test_loader)
