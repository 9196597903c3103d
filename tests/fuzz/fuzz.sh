#!/usr/bin/env bash
# fuzz.sh BUILD JOBS SECONDS [PARSER..]; run it as `make fuzz`. The corpora stay in BUILD/corpus, and a
# finding is saved beside them.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
cd "$1"
jobs=$2 seconds=$3
shift 3
(($# > 0)) || set -- records npy csv tokenizers baselines specifications
mkdir -p corpus/{records,npy,csv,tokenizers,baselines,specifications}

# Valid input of every kind, for the fuzzer to start from.
for file in "$root"/tests/formats/1/*; do
  cp "$file" corpus/records/
  [[ $file != *.model ]] || cat-records "$file" --describe | jq -c .record.architecture >"corpus/specifications/${file##*/}"
done
gen-task linear-regression --dim 2 --examples 1 --count 2 | cat-records --tensor x --format npy -o corpus/npy/x
gen-task histogram --count 2 | cat-records --tensor tokens --format npy -o corpus/npy/tokens
jq -nr '"a,kind,y", (range(20) | [., ["p", "q \"r\""][. % 2], . * 1.5] | @csv)' >corpus/csv/commas
{ printf '\xef\xbb\xbfA title\r\n\r\n' && tr ,. ';,' <corpus/csv/commas | sed 's/^3;/NA;/; s/$/\r/'; } >corpus/csv/semicolons
tr , '\t' <corpus/csv/commas | iconv -t UTF-16 >corpus/csv/utf16
bash "$root/data/recipes/glue/tiny.sh" tiny
text="Café [MASK] 日本 the cat's 🙂 <|endoftext|>"
{ printf '%s\0' "$text" && cat tiny/bert/vocab.txt; } >corpus/tokenizers/pieces
{ printf '%s\0' "$text" && cat tiny/gpt2/vocab.json && printf '\0' && cat tiny/gpt2/merges.txt; } >corpus/tokenizers/pairs
{ printf '%s\0' "$text" && cat "$root/tests/fuzz/tokenizer.json"; } >corpus/tokenizers/whole
for name in ridge:lambda=0.1 gd:steps=3,rate=auto tree:signs=true,depth=2 feature-ridge:penalty=1,network=0 bigram:pseudocount=1,symbols=4 bayes; do
  printf %s $name >corpus/baselines/${name%%:*}
done

fuzz() {
  PARSER=$1 ./fuzz-parsers "corpus/$1" -max_total_time="$2" -max_len=8192 -timeout=20 -rss_limit_mb=4096 \
    -close_fd_mask=2 -artifact_prefix="$1-" 2>"$1.log" || { tail -n 40 "$1.log" && return 1; }
  echo "$1: $(tail -n 1 "$1.log")"
}
export -f fuzz
printf '%s\n' "$@" | xargs -P "$jobs" -I{} bash -c "fuzz {} $seconds"
