# shellcheck shell=bash
# What the study's scripts share. Each runs in the folder of its run, and writes rows.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# prompts PROGRAM [JQ OPTION..]: a function of prompts.jq.
prompts() { jq -c -L "$here" "include \"prompts\"; $1" "${@:2}"; }

# as ROLE: the rows on standard input, marked by what they measure, and without their long fields.
as() { jq -c --arg role "$1" '. + {$role} | del(.task, .model)'; }

# best_heads COUNT [CONDITION]: of the rows on standard input, the largest, as "LAYER HEAD" lines.
best_heads() { jq -rs "map(select(.head and (${2:-true}))) | sort_by(-.value)[:$1][] | \"\(.layer) \(.head)\""; }
