kueuecProject: 1
kueueVersion: "0.19"
clusters:
- name: east
  paths: [overlays/east]
  nodes: [inventory/east.kq]
- name: west
  paths: overlays/west
  nodes: inventory/west.kq
  kueueVersion: 0.20
