#!/usr/bin/env bash
# install_test.sh WAY..: installs by each way (prefix, git, deb) into a scratch folder, and uses the
# result from outside the checkout, with nothing of the build on PATH.
ways=("$@")
set -- /nonexistent
source "$(dirname "$0")/../pipelines/common.sh"
PATH=$(tr : '\n' <<<"$PATH" | grep -v '/build/bin$' | paste -sd :)
unset MAKEFLAGS

# tries FOLDER NAME_PREFIX
tries() (
  local share=$1/share named=$2
  PATH=$1/bin:$PATH
  cd "$(mktemp -d)"
  "${named}gen-task" sparse-regression --dim 8 --sparsity 2 --examples 6 --queries 4 --noise 0.1 |
    "${named}train" --arch linear --layers 4 --heads 8 --width 64 --steps 300 --batch 64 -o model.safetensors
  "${named}eval-risk" model.safetensors --held-out --baseline zero | holds 'risk("model"; "mse").value < risk("zero"; "mse").value'
  "${named}run-study" dual-model SIZE=smoke >/dev/null 2>log || fail "$(<log)"
  "${named}run-study" report
  grep -q 'Theorem 3.1' results/report.html
  # shellcheck disable=SC2016  # make expands it
  printf 'GRID := seed\nseed := 1 2\nRUN = gen-task histogram --count 9 --seed $(seed) | eval-risk --baseline bayes\n' >grid.mk
  "${named}sweep" grid.mk 2>/dev/null
  holds 'map(.seed) | unique == [1, 2]' <grid.ndjson

  grep -qF -- '\-\-emit\-every' "$share/man/man1/${named}train.1"
  # shellcheck source=/dev/null
  source "$share/bash-completion/completions/${named}gen-task"
  completed() {
    COMP_WORDS=(gen-task "$@") COMP_CWORD=$#
    "_iclab_${named}gen-task" gen-task "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
  }
  [[ $(completed hist) == histogram && $(completed sparse-regression --spa) == --sparsity &&
    -z $(completed histogram --spa) && $(completed sparse-regression --prior '') == 'gauss sign' ]] || fail "wrong completions"
)

for way in "${ways[@]}"; do
  case $way in
    prefix)
      make -s -C "$root" install PREFIX="$scratch/renamed" NAME_PREFIX=iclab- >/dev/null
      [[ ! -e renamed/bin/train ]] || fail "train kept its plain name"
      tries "$scratch/renamed" iclab-
      make -s -C "$root" install PREFIX="$scratch/first" >/dev/null
      mv first moved
      tries "$scratch/moved" ''
      ;;
    git)
      git clone -q "file://$root" clone
      make -s -C clone install PREFIX="$scratch/cloned" >/dev/null
      rm -rf clone
      tries "$scratch/cloned" ''
      ;;
    deb)
      make -s -C "$root" package >/dev/null
      dpkg-deb --field "$root"/build/iclab_*.deb Depends >depends
      grep -q libhwy depends
      dpkg-deb --extract "$root"/build/iclab_*.deb unpacked
      tries "$scratch/unpacked/usr" ''
      ;;
    *) fail "unknown way '$way'; valid: prefix, git, deb" ;;
  esac
  echo "installing by $way works"
done
