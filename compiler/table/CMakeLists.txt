kueuec_component(table SOURCES decision.cpp eligibility.cpp finish.cpp table.cpp table_file.cpp table_text.cpp USES base)
