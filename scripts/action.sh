#!/usr/bin/env bash
# The steps of action.yml.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Names the cache of a build. A kueuec that is on PATH already needs none.
version() {
  command -v kueuec >/dev/null && return
  local digest
  digest=$(cd "$root" && find . -type f -not -path './.git/*' -not -path './build/*' -print0 | sort -z | xargs -0 sha256sum | sha256sum)
  echo "key=kueuec-$(uname -m)-${digest%% *}" >>"$GITHUB_OUTPUT"
}

review() {
  PATH=$PATH:$RUNNER_TEMP/kueuec/bin
  local common paths known=() status=0 summary=$RUNNER_TEMP/kueuec-summary.md
  read -r -d '' -a common <<<"${INPUT_ARGS:-}" || true
  read -r -d '' -a paths <<<"${INPUT_PATHS:-}" || true
  if [ -n "${INPUT_RENDER:-}" ]; then
    common+=(--render "$INPUT_RENDER")
  elif [ ${#paths[@]} -eq 0 ]; then
    paths=(.)
  fi
  [ -z "${INPUT_BASELINE:-}" ] || known=(--baseline "$INPUT_BASELINE")
  verify() { kueuec verify "${common[@]}" "${known[@]}" "$@" -- "${paths[@]}"; }

  verify --format github || status=$?
  [ -z "${INPUT_SARIF:-}" ] || verify --format sarif --output "$INPUT_SARIF" 2>/dev/null || true

  rm -f "$summary"
  if [ -n "${INPUT_BASE:-}" ] && [ "$status" -ne 2 ]; then
    # A checkout has only one commit, unless it is asked for more.
    git cat-file -e "$INPUT_BASE^{commit}" 2>/dev/null || git fetch --quiet --depth=1 origin "$INPUT_BASE"
    local compared=0 sides=("${paths[@]}") history=()
    [ -z "${INPUT_TRACE:-}" ] || history=(--trace "$INPUT_TRACE")
    [ -z "${INPUT_RENDER:-}" ] || sides=(. "${paths[@]}")
    kueuec diff "${common[@]}" "${history[@]}" --format markdown --output "$summary" -- "$INPUT_BASE:" "${sides[@]}" ||
      compared=$?
    if [ "$compared" -eq 2 ]; then
      echo "::error title=kueuec diff::Nothing was compared, so the change is not known to be safe." \
        "If it adds the policy, or mends one that did not load, review it with an empty \`base\`."
    fi
    [ "$compared" -le "$status" ] || status=$compared
  fi
  [ -f "$summary" ] || verify --format markdown --output "$summary" 2>/dev/null || true
  cat "$summary" >>"$GITHUB_STEP_SUMMARY"
  echo "summary=$summary" >>"$GITHUB_OUTPUT"
  return "$status"
}

"$1"
