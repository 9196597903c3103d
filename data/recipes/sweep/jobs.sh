# shellcheck shell=bash
# jobs_option COUNT: prints the -j for a make that we start; an empty count means one for each CPU.
# Under a make with a -j of its own it prints nothing, so that the two share that one's job slots.
jobs_option() {
  local options=" ${MAKEFLAGS-}"
  [[ ! ${options%% -- *} =~ \ (-j|--jobs) ]] || return 0
  # nproc would obey these, which say how many threads one program may start, not how many CPUs there are.
  echo "-j${1:-$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)}"
}
