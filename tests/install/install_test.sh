#!/usr/bin/env bash
# install_test.sh WAY..: installs by each way (prefix, git, deb, wheel, bare, pip) into a scratch folder, and uses the
# result from outside the checkout, with nothing of the build on PATH. `bare` needs root and debootstrap.
# The variable WHEEL names a wheel to try in place of `make wheel`'s.
ways=("$@")
set -- /nonexistent
source "$(dirname "$0")/../pipelines/common.sh"
PATH=$(tr : '\n' <<<"$PATH" | grep -v '/build/bin$' | paste -sd :)
unset MAKEFLAGS PYTHONPATH

# judges FOLDER: what uses.sh has left there.
judges() {
  holds 'risk("model"; "mse").value < risk("zero"; "mse").value' <"$1/risks"
  grep -q 'Theorem 3.1' "$1/results/report.html"
  holds 'map(.seed) | unique == [1, 2]' <"$1/grid.ndjson"
}

# From a kernel whose environment is not activated: every tool, jq, and a failure.
from_python='
import sys, iclab
risks = iclab.rows("gen-task linear-regression | eval-risk --baseline zero | jq -c .")
assert list(risks.metric) == ["mse", "excess"]
for tool in sys.argv[1:]:
    assert iclab.run(f"{tool} --version").startswith(f"{tool} (iclab)".encode())
try:
    iclab.run("gen-task nothing | train --arch lsa")
    sys.exit("no error")
except iclab.PipelineError as error:
    assert str(error).startswith("gen-task: unknown task")
'
mapfile -t tools < <(basename -s .cpp "$root"/tools/*.cpp)

# tries_environment VENV [bundled]: where make and jq are bundled, the system's are hidden.
tries_environment() (
  cd "$(mktemp -d)"
  mkdir plain
  ln -s /usr/bin/* plain
  [[ ${2-} != bundled ]] || rm plain/{make,jq}
  PATH=$1/bin:$PWD/plain bash "$root/tests/install/uses.sh" '' >risks 2>log || fail "$(<log)"
  judges .
  PATH=$PWD/plain "$1/bin/python" -c "$from_python" "${tools[@]}" 2>log || fail "$(<log)"
)

# in_bare COMMAND..: runs in the folder /work of the Debian in bare/.
in_bare() {
  unshare --mount --pid --fork --mount-proc="$scratch/bare/proc" \
    env -i PATH="${bare_path-}/usr/sbin:/usr/bin" chroot "$scratch/bare" env -C /work "$@"
}

the_wheel() { echo "${WHEEL:-$(make -s -C "$root" wheel | tail -n 1)}"; }

# tries FOLDER NAME_PREFIX
tries() (
  local share=$1/share named=$2
  PATH=$1/bin:$PATH
  cd "$(mktemp -d --suffix=' work')"
  bash "$root/tests/install/uses.sh" "$named" >risks 2>log || fail "$(<log)"
  judges .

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
      mv first 'moved here'
      tries "$scratch/moved here" ''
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
    wheel)
      wheel=$(the_wheel)
      venv="$scratch/my venv"
      python3 -m venv --clear "$venv"
      "$venv"/bin/pip install --quiet --no-compile "$wheel"
      tries_environment "$venv" bundled
      ldd "$venv"/lib/*/site-packages/iclab/installed/{tools/train,helpers/*} | sed -n 's/.* => //p' >loaded
      ! grep -vE 'iclab\.libs/|/lib(c|m|dl|z|stdc\+\+|gcc_s)\.so' loaded || fail "the wheel needs these libraries of the system"
      grep -q 'General Public License' "$venv"/lib/*/site-packages/iclab/installed/licences/make.txt

      # What pip shows where the C++ libraries are absent.
      ! "$venv"/bin/pip install "$root" --config-settings cmake.define.CMAKE_DISABLE_FIND_PACKAGE_hwy=ON >log 2>&1 ||
        fail "it was built without Highway"
      grep -q 'libraries are missing: hwy' log && grep -q 'apt-get install.* libhwy-dev' log || fail "$(<log)"
      ;;
    bare)
      wheel=$(the_wheel)
      # shellcheck source=/dev/null
      debootstrap --variant=minbase --include=python3-venv "$(source /etc/os-release && echo "$VERSION_CODENAME")" bare >log ||
        fail "$(tail log)"
      mkdir bare/work
      cp "$root/tests/install/uses.sh" bare/work
      ! in_bare bash -c 'type -P cc c++ make jq' || fail "this Debian is not bare"
      version=$(in_bare python3 -c 'import platform; print(platform.python_version())')
      python3 -m pip download --quiet --only-binary :all: --python-version "$version" --dest bare/wheels "$wheel"
      in_bare python3 -m venv /venv
      in_bare /venv/bin/pip install --quiet --no-compile --no-index --find-links /wheels iclab
      bare_path=/venv/bin: in_bare bash uses.sh '' >bare/work/risks 2>log || fail "$(<log)"
      judges bare/work
      in_bare /venv/bin/python -c "$from_python" "${tools[@]}" 2>log || fail "$(<log)"
      ;;
    pip)
      python3 -m venv --clear venv
      venv/bin/pip install --quiet --no-compile "git+file://$root"
      tries_environment "$scratch/venv"
      ;;
    *) fail "unknown way '$way'; valid: prefix, git, deb, wheel, bare, pip" ;;
  esac
  echo "installing by $way works"
done
