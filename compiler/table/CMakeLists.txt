kueuec_component(table SOURCES decision.cpp finish.cpp table.cpp table_file.cpp table_text.cpp USES base)
