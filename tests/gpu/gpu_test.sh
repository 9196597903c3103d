#!/usr/bin/env bash
# gpu_test.sh BIN_FOLDER DEVICE: the pipeline tests, with their models on that device. Left out are those
# that cap the address space, which CUDA cannot bear, and those that run no model or test the emulator.
# So is `outputs`, which names the step at which a write fails: a GPU has then taken one more.
set -euo pipefail
bin=$1
export TEST_DEVICE=$2 ICLAB_DEVICE=$2
"$bin/bound-check" device --strict | tail -n 1

failed=()
for script in "$(dirname "$0")"/../pipelines/*_test.sh; do
  name=$(basename "$script" _test.sh)
  [[ $name != @(limits|outputs|pitfalls|coverage|emulator|sweep|usage|plot) ]] || continue
  echo "$name"
  bash "$script" "$bin" || failed+=("$name")
done
((${#failed[@]} == 0)) || {
  echo "failed on $2: ${failed[*]}" >&2
  exit 1
}
