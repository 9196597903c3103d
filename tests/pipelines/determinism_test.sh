#!/usr/bin/env bash
# The same bytes for any threads and encoding, and after any interruption.
source "$(dirname "$0")/common.sh"

same_for_any_threads() {
  # shellcheck disable=SC2086  # the task is several words
  gen-task $1 --count 2000 -o prompts
  for threads in 1 2 3; do
    train prompts "${@:2}" --steps 12 --batch 150 --threads $threads -o model$threads
    eval-risk model1 --held-out --count 999 --threads $threads -o rows$threads
  done
  cmp model1 model2 && cmp model1 model3 && cmp rows1 rows2 && cmp rows1 rows3 || fail "threads change $*"
  cat-records prompts --format ndjson | train "${@:2}" --steps 12 --batch 150 | cmp - model1
  cat-records model1 --format ndjson | cat-records --format binary | cmp - model1
}
same_for_any_threads 'linear-regression --examples 5 --queries 2' --arch gpt2 --width 24
same_for_any_threads 'sparse-regression --zeta 0.2' --arch linear --dtype f64 --optimizer sgd --momentum 0.9
same_for_any_threads linear-regression --arch lsa --layers 3
same_for_any_threads histogram --arch counting --mixing bos --softmax
# Over 786,432 weights, threads sum one gradient together. Those beyond the two passes help with each operation.
gen-task linear-regression --examples 40 --count 8 -o wide-prompts
for threads in 1 2 5; do train wide-prompts --arch gpt2 --layers 1 --width 272 --steps 2 --batch 4 --threads $threads -o wide$threads; done
cmp wide1 wide2 && cmp wide1 wide5 || fail 'threads change a wide model'
for task in linear-regression histogram markov-chains representation bursty; do
  gen-task $task --count 9000 --threads 1 -o drawn1
  gen-task $task --count 9000 --threads 3 -o drawn3
  gen-task $task --count 9000 --threads 8 | cmp - drawn1 && cmp drawn1 drawn3 || fail "threads change $task"
done
for threads in 1 3; do
  eval-risk model1 prompts --threads $threads --per-prompt 2>/dev/null | cksum >sum$threads
  gen-task linear-regression --count 99 | eval-risk --baseline lasso --baseline gd --threads $threads >>sum$threads
done
cmp sum1 sum3

# A long stream crosses a pipe in lent pages, which must not change under a slow reader.
gen-task linear-regression --count 30000 -o long
gen-task linear-regression --count 30000 | { sleep 0.2 && cat; } | cmp - long
gen-task linear-regression --count 30000 | cat-records | { sleep 0.2 && cat; } | cmp - long  # and are used again

# interrupted SIGNAL OPTION..: stops a run twice on its way, and compares what it ends with.
interrupted() {
  local signal=$1
  local run=(train --arch counting --steps 6000 --emit-every 1500 --log-every 7 "${@:2}")
  "${run[@]}" --log whole.log -o whole < <(gen-task histogram --count 200000)
  stopped_twice || stopped_twice || stopped_twice || stopped_twice || fail "signal $signal stopped no run"
  for _ in finishing finished; do
    "${run[@]}" --log log --checkpoint state --threads 3 -o resumed < <(gen-task histogram --count 200000)
    cmp whole resumed && cmp whole.log log || fail "a run that signal $signal stopped ended differently"
  done
}
# On a busy machine the run may finish before the signal is sent; that is false, and is tried again.
stopped_twice() {
  local rows code
  rm -f state* log resumed
  for rows in 250 450; do
    "${run[@]}" --log log --checkpoint state --checkpoint-every 400 -o resumed < <(gen-task histogram --count 200000) &
    wait_for has_lines log $rows
    kill "-$signal" $! 2>/dev/null
    code=0
    wait $! 2>/dev/null || code=$?
    cmp -s whole resumed && return 1
    [[ $code == $((128 + signal)) && -e state && ! -e resumed ]] || fail "signal $signal gave exit $code"
  done
}
has_lines() { [[ -e $1 ]] && (($(wc -l <"$1") >= $2)); }
interrupted 9
interrupted 15 --epochs 1 --batch 33

# A generator that stops early costs no steps, and only the same run may go on.
small=(train --arch lsa --steps 20 --batch 10 --checkpoint kept)
gen-task linear-regression --count 125 | refuses 2 'ends after 125 prompts' "${small[@]}" -o out
cat-records kept --describe | holds '.[0].record | .step == 12 and .checkpoint.position == 120'
gen-task linear-regression | refuses 2 '--lr 0.01, and now it is 0.02' "${small[@]}" --lr 0.02 -o out
gen-task linear-regression --seed 1 | refuses 2 'other prompts, of a task with seed 0' "${small[@]}" -o out
gen-task linear-regression | "${small[@]}" -o went-on
gen-task linear-regression | train --arch lsa --steps 20 --batch 10 | cmp - went-on

# The middle of a later epoch.
gen-task linear-regression --count 50 -o few
epochs=(train few --arch linear --epochs 3000 --batch 16 --width 8 --layers 1)
"${epochs[@]}" --checkpoint in-epoch --checkpoint-every 1001 -o out &
wait_for test -e in-epoch
kill -9 $! && wait $! 2>/dev/null || rm -f out
"${epochs[@]}" --checkpoint in-epoch | cmp - <("${epochs[@]}")
