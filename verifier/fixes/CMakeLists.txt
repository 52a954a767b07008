kueuec_component(fixes
  SOURCES change.cpp repair_operator.cpp easing.cpp editor.cpp fix.cpp language_edits.cpp layout.cpp operators.cpp
          manifest_edits.cpp quota_operators.cpp repair_scope.cpp search.cpp tactics.cpp trials.cpp words.cpp
  USES verifier)
