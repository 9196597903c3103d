#!/usr/bin/env bash
# An output that cannot be written is refused before the work where that can be known, and never fails silently.
source "$(dirname "$0")/common.sh"

gen-task linear-regression --count 640 -o prompts
fit=(train --arch gpt2 --layers 1 --width 16 --batch 16 --steps 80)
cat prompts prompts >twice
"${fit[@]}" twice -o model
# limited KIB COMMAND..: as on a disk that fills up.
limited() { (ulimit -f "$1" && exec "${@:2}"); }
was_rescued() { cmp model iclab-rescued-*.safetensors && rm iclab-rescued-*.safetensors; }
# steps_were_rescued STEP: as a checkpoint that leads to the same model.
steps_were_rescued() {
  cat-records iclab-rescued-*.safetensors --describe | holds "map(.record.step) == [$1]"
  "${fit[@]}" twice --checkpoint iclab-rescued-*.safetensors | cmp - model
  rm iclab-rescued-*.safetensors
}

# This training would never end.
briefly() { (ulimit -t 20 && exec "$@"); }
mkdir folder
for option in -o --log --checkpoint; do
  for path in no-folder/file folder model/file; do
    gen-task linear-regression | refuses 2 "$path: cannot be written" briefly train --arch lsa --steps 1000000000000 "$option" $path
  done
done
mkfifo fifo
for path in /dev/full fifo; do
  refuses 2 "$path: a checkpoint needs a regular file" timeout 20 "${fit[@]}" twice --checkpoint $path -o out
done
refuses 2 'cannot be written' briefly gen-model markov-optimum --length 12 -o no-folder/model

# A full disk.
refuses 3 'No space left on device' gen-task histogram --count 10 -o /dev/full
refuses 3 'No space left on device' eval-risk model --held-out --count 8 -o /dev/full
refuses 3 'No space left on device); it is saved as' "${fit[@]}" twice -o /dev/full
was_rescued
refuses 3 '/dev/full: writing failed' "${fit[@]}" twice --log /dev/full -o out
steps_were_rescued 1
refuses 3 'out: writing failed' limited 8 cat-records prompts -o out
refuses 3 'a temporary file failed' limited 8 cat-records prompts --format csv -o /dev/null
refuses 3 'log: writing failed' limited 8 "${fit[@]}" twice --log log -o out
refuses 3 '/dev/full: writing failed' "${fit[@]}" twice --log /dev/full --checkpoint unlogged -o out
cat-records unlogged --describe | holds '.[0].record.step == 1'
"${fit[@]}" twice --checkpoint unlogged | cmp - model
echo before >earlier
refuses 3 'not delivered (earlier: writing failed: File too large); it could not be saved elsewhere' \
  limited 8 "${fit[@]}" twice -o earlier
[[ $(<earlier) == before ]] || fail 'a failed run replaced the earlier file'
room=$(($(stat -c %s model) / 1024 + 1))  # for the model, but not for its optimiser too
refuses 3 'state: writing failed: File too large; training stopped with a checkpoint of step 10, and it could not be saved' \
  limited $room "${fit[@]}" twice --checkpoint state --checkpoint-every 10 -o out
refuses 0 'warning: the last checkpoint was not saved' limited $room "${fit[@]}" twice --checkpoint state --checkpoint-every 80 -o whole
cmp model whole
[[ ! -e state ]] || fail 'a part of a checkpoint was left'

# A pipe whose reader has left.
exec {closed}> >(true)
wait $!
into_closed_pipe() { "$@" >&"$closed"; }
into_closed_pipe gen-task histogram
refuses 3 'not delivered (the reader closed the pipe); it is saved as' into_closed_pipe "${fit[@]}" twice
was_rescued
refuses 3 'its reader left before training ended' "${fit[@]}" twice --log "/dev/fd/$closed" -o out
steps_were_rescued 1
into_closed_pipe "${fit[@]}" twice --emit-every 10 --checkpoint stopped
cat-records stopped --describe | holds '.[0].record.step == 10'

# A folder that vanishes once training has begun.
vanishing() {
  mkdir -p folder
  rm -f log
  { cat prompts && wait_for test -s log && rm -r folder && cat prompts 2>/dev/null || true; } | "${fit[@]}" --log log "$@"
}
refuses 3 'No such file or directory); it is saved as' vanishing -o folder/model
was_rescued
refuses 0 'warning: the last checkpoint was not saved' vanishing --checkpoint folder/state --checkpoint-every 80 -o kept
cmp model kept
refuses 2 'folder/state: cannot be written' vanishing --checkpoint folder/state --checkpoint-every 50 -o out
steps_were_rescued 50

# A name does not choose the format, and one that suggests another is pointed out.
warns 'give --format npy' cat-records prompts --tensor x -o x.npy
cat-records prompts --tensor x | cmp - x.npy
is_quiet cat-records prompts --tensor x --format npy -o x.npy
warns 'give --format ndjson' gen-task histogram --count 1 -o prompts.jsonl
warns 'is written as NDJSON' eval-risk prompts --baseline zero -o rows.CSV
is_quiet eval-risk prompts --baseline zero -o rows.ndjson
cmp rows.CSV rows.ndjson
warns 'convert it with cat-records --format csv' "${fit[@]}" twice --log log.csv -o model.safetensors
warns rsvg-convert plot-results rows.ndjson -o figure.png
is_quiet plot-results rows.ndjson -o figure.svg
cmp figure.png figure.svg

# Temporary files are made in TMPDIR.
mkdir temporary
touch -d 2000-01-01 temporary
TMPDIR=$PWD/temporary cat-records prompts --count 1 --format csv >/dev/null
[[ temporary -nt prompts && -z $(ls temporary) ]] || fail 'TMPDIR was not used, or a file was left in it'
