#!/usr/bin/env bash
# check-layers.sh LAYERS FILE...: refuses an include against the layers, and folders that include each other.
#
# Each line of LAYERS is a folder, and then the folders that it may include. A folder without a line follows the nearest
# one above it that has one.
set -euo pipefail
layers=$1
shift

edges=$(awk '
  function folder_of(path) { return sub(/\/[^\/]*$/, "", path) ? path : "" }
  function layer_of(folder) {
    while (folder != "" && !((folder, folder) in allowed)) folder = folder_of(folder)
    return folder
  }
  NR == FNR { for (i = 1; i <= NF; i++) allowed[$1, $i]; next }
  /^#include ".*\// {
    split($0, parts, "\"")
    from = folder_of(FILENAME)
    to = folder_of(parts[2])
    print from, to
    if (layer_of(from) != "" && !((layer_of(from), layer_of(to)) in allowed)) {
      printf "%s:%d: error: %s does not use %s\n", FILENAME, FNR, layer_of(from), to > "/dev/stderr"
      failed = 1
    }
  }
  END { exit failed }
' "$layers" "$@")

tsort <<<"$edges" >/dev/null || { echo "error: those folders include each other" >&2; exit 1; }
