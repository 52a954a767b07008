kueuec_component(fixes
  SOURCES change.cpp dial.cpp easing.cpp editor.cpp fix.cpp language_edits.cpp layout.cpp levers.cpp
          manifest_edits.cpp quota_levers.cpp scene.cpp search.cpp tactics.cpp trials.cpp words.cpp
  USES verifier)
