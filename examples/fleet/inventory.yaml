# Each cluster's nodes, and each team's share of them.
eu:
  accelerator: h100
  nodes: 16
  shares: {vision: 50%, speech: 25%, ranking: 25%}
us:
  accelerator: h100
  nodes: 24
  shares: {vision: 25%, ranking: 75%}
lab:
  accelerator: l4
  nodes: 2
  shares: {vision: 50%, speech: 50%}
