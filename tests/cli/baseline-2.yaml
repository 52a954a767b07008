kueuecBaseline: 2
findings:
- check: guarantee
  verdict: violated
  level: warning
  subjectKind: queue
  subjects:
  - a
  - b
- check: over-commit
  verdict: violated
  level: error
  subjectKind: flavor
  subjects:
  - f
