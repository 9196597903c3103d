# shellcheck shell=bash
# Shared by the pipeline tests, which run the real tools in a scratch folder: TEST.sh BIN_FOLDER
set -euo pipefail
shopt -s lastpipe
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export root PATH="$1:$PATH"
scratch=$(mktemp -d)
export TMPDIR=$scratch
trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -rf "$scratch"' EXIT
set -E
trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
cd "$scratch"

fail() {
  echo "line ${BASH_LINENO[-2]}: $*" >&2
  exit 1
}

# holds FILTER: the rows on stdin, as one array, make the jq filter true. risk(METHOD; METRIC) is
# the row with the most examples, and row(QUANTITY) the first of that quantity.
# A row with an `error` has no value, and in jq null < 1, so such a row fails whatever the filter.
holds() { passes "(any(objects | has(\"error\")) | not) and ($1)"; }

# The same, for a test that expects rows with an `error`.
holds_with_errors() { passes "any(has(\"error\")) and ($1)"; }

passes() {
  local rows
  rows=$(cat)
  jq -se 'def measured: if .value | type == "number" then . else error("the row has no value") end;
          def risk($m; $k): map(select(.method == $m and .metric == $k)) | max_by(.examples) // error("no row") | measured;
          def row($q): first(.[] | select(.quantity == $q)) // error("no row");
          def near($x; $tolerance): (. - $x | fabs) <= $tolerance;
          length > 0 and ('"$1)" <<<"$rows" >/dev/null ||
    fail "$1 is false for: $(jq -c 'del(.task, .model)' <<<"$rows" | head -n 40)"
}

# Passes rows on, and shows their risks in the test's log.
shown() { cat >rows.shown && jq -c '[.method, .metric, .value, .se]' rows.shown >&2 && cat rows.shown; }

# refuses CODE WORDS COMMAND..: it exits with CODE, says WORDS in its one line on stderr, and leaves
# no file named out. A tool may refuse before its input ends, which kills jq or cat with SIGPIPE at
# their next write: give it their output as a file, unless that is one write of under 4 KiB.
refuses() {
  local expected=$1 words=$2 code=0
  "${@:3}" >stdout.txt 2>stderr.txt || code=$?
  [[ $code == "$expected" ]] || fail "exit $code, not $expected, from ${*:3}: $(cat stderr.txt)"
  [[ $(wc -l <stderr.txt) == 1 && $(<stderr.txt) == *"$words"* ]] ||
    fail "expected one line with '$words' from ${*:3}: $(cat stderr.txt)"
  [[ ! -e out && -z $(find . -name '*.partial') ]] || fail "${*:3} left an output file"
}

# warns WORDS COMMAND..: it succeeds, and says WORDS in its one line on stderr. Its output is left in stdout.txt.
warns() { refuses 0 "$@"; }

# is_quiet COMMAND..: likewise, but it says nothing.
is_quiet() {
  "$@" >stdout.txt 2>stderr.txt || fail "$* failed: $(cat stderr.txt)"
  [[ ! -s stderr.txt ]] || fail "$* said: $(cat stderr.txt)"
}

# violated CLAIM..: the verdict is data, and with --strict exit 1.
violated() {
  local code=0
  bound-check "$@" | holds 'any(.verdict == "violated")'
  bound-check "$@" --strict >/dev/null || code=$?
  [[ $code == 1 ]] || fail "exit $code from --strict $*"
}

# wait_for COMMAND..: until it succeeds, for at most a minute.
wait_for() {
  for _ in {1..3000}; do
    "$@" && return
    sleep 0.02
  done
  fail "gave up waiting for $*"
}
