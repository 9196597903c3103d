#!/usr/bin/env bash
# 200 kills at random moments of checkpointed training lose nothing, and end in the unbroken run's bytes.
source "$(dirname "$0")/common.sh"
RANDOM=1

gen-task linear-regression --dim 3 --examples 4 --count 640 -o prompts
# A checkpoint after every few steps, so that many kills fall inside the writing of one.
run=(train prompts --arch gpt2 --layers 1 --width 8 --epochs 20 --batch 8 --emit-every 100 --log-every 3 --threads 1)
"${run[@]}" --log whole.log -o whole
step() { if [[ -e state ]]; then cat-records state --describe | jq .record.step; else echo 0; fi; }

kills=0 progressed=0 stalled=0
while ((kills < 200)); do
  rm -f state* log resumed
  reached=0 code=137
  while ((code == 137)); do
    "${run[@]}" --log log --checkpoint state --checkpoint-every 4 -o resumed &
    # After the last kill the run is left to finish. A slow machine gets a longer wait.
    if ((kills < 200)); then
      sleep "$((RANDOM % (20 + 5 * stalled)))e-3"
      kill -9 $! 2>/dev/null || true
    fi
    code=0
    wait $! 2>/dev/null || code=$?
    ((code == 137)) && kills=$((kills + 1))
    now=$(step)
    ((now >= reached)) || fail "a kill took the checkpoint back from step $reached to $now"
    if ((now > reached)); then stalled=0 progressed=$((progressed + 1)); else stalled=$((stalled + 1)); fi
    reached=$now
  done
  [[ $code == 0 ]] || fail "a resumed run gave exit $code"
  cmp whole resumed && cmp whole.log log || fail "a run ended differently after $kills kills"
done
((progressed > 10)) || fail "only $progressed kills fell inside the training"
