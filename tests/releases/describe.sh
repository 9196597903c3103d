# shellcheck shell=bash
# What is kept of a release, and compared in later builds.
releases=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

list_flags() {
  local tool
  for tool in attn-dump bound-check cat-records edit-model eval-risk gen-model gen-task plot-results probe train; do
    $tool --help | jq -cRs --arg tool $tool -f "$releases/flags.jq"
  done
}

# run_script FOLDER: the rows of its script, which runs in a copy of the stored files of every format.
run_script() (
  script=$(realpath "$1/script.sh")
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work" || exit
  cp -r "$releases"/../formats/*/ .
  bash "$script" | sed "s|$(pwd -P)|FOLDER|g"
)
