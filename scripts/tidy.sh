#!/usr/bin/env bash
# tidy.sh BUILD CACHE FILE: clang-tidy, unless FILE has passed with the same headers, flags and checks.
set -euo pipefail
build=$1 cache=$2 file=$3

command=$(grep -F '"command"' "$build/compile_commands.json" | grep -m1 -F " $PWD/$file\"") ||
  { echo "$file is not part of any CMake target" >&2; exit 1; }
# System headers are covered by the compiler's path, which changes with environment.yml.
mapfile -t inputs < <(g++ -std=c++23 -MM -MG -nostdinc -I. "$file" | tr -s ' \\' '\n' | grep -E '\.(h|cpp)$' | sort -u)
key=$({ echo "${command//$PWD/}"; cat .clang-tidy grammar/* "${inputs[@]}" 2>/dev/null || true; } | sha256sum | cut -c1-32)

[ ! -e "$cache/$key" ] || exit 0
echo "clang-tidy $file"
clang-tidy --quiet -p "$build" "$file" 2> >(grep -v ' warnings\? generated\.$' >&2)
mkdir -p "$cache"
touch "$cache/$key"
