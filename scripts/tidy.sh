#!/usr/bin/env bash
# tidy.sh BUILD CACHE UNIT [FILE...]: clang-tidy on a translation unit, unless that has passed with the same sources,
# flags and checks. With FILEs, only if it includes one of them.
set -euo pipefail
build=$1 cache=$2 unit=$3
shift 3

# System headers are covered by the compiler's path, which changes with environment.yml.
declare -A inputs
add_with_includes() {
  local header
  [ -f "$1" ] && [ -z "${inputs[$1]:-}" ] || return 0
  inputs[$1]=1
  for header in $(sed -n 's/^#include "\(.*\)".*/\1/p' "$1"); do add_with_includes "${header##*../}"; done
}
add_with_includes "$unit"
for file in "${@:-$unit}"; do [ -z "${inputs[$file]:-}" ] || is_wanted=1; done
[ -n "${is_wanted:-}" ] || exit 0

command=$(grep -F '"command"' "$build/compile_commands.json" | grep -F " $PWD/$unit\"")
key=$({ echo "${command//$PWD/}"; cat .clang-tidy grammar/* $(printf '%s\n' "${!inputs[@]}" | sort); } | sha256sum | cut -c1-32)

[ ! -e "$cache/$key" ] || exit 0
echo "clang-tidy $unit"
clang-tidy --quiet -p "$build" --config-file=.clang-tidy --extra-arg=-O0 --extra-arg=-Wno-unknown-warning-option "$unit" \
  2> >(grep -v ' warnings\? generated\.$' >&2)
mkdir -p "$cache"
touch "$cache/$key"
