#!/bin/sh
# What CI runs: writes each cluster's Kueue objects into the folder given, and stops at a policy that fails.
set -eu
for cluster in eu us lab; do
  kueuec compile "$(dirname "$0")/policy.kq" --set cluster="$cluster" --emit kueue -o "$1/$cluster.yaml"
done
