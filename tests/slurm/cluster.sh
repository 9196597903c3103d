# shellcheck shell=bash
# A Slurm of one node on loopback, run by the current user, with all its files in one folder.
PATH=$PATH:/usr/sbin
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SINFO_@}" "${!SCONTROL_@}"
daemons=()

# Slurm binds to whatever the host's name resolves to.
host_address() { getent ahostsv4 "$(uname -n)" | awk 'NR == 1 { print $1 }'; }

# Below the ports that the kernel hands out, and not in its tables.
free_port() {
  local port
  while port=$((20000 + RANDOM % 10000)) && grep -qs ":$(printf %04X "$port") " /proc/net/tcp{,6}; do :; done
  echo "$port"
}

node_is_idle() { [[ $(sinfo --noheader --partition=short --format=%T 2>/dev/null) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }

# start_cluster FOLDER MAX_ARRAY_SIZE: munged wants the folders above its socket open to all.
start_cluster() {
  local home=$1 host address user
  host=$(uname -n) address=$(host_address) user=$(id -un)
  mkdir -m 755 "$home" "$home"/{state,spool}
  export SLURM_CONF=$home/slurm.conf
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=${host%%.*}($address)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MaxArraySize=$2
NodeName=node NodeHostname=${host%%.*} NodeAddr=$address CPUs=4
PartitionName=long Nodes=node Default=YES
PartitionName=short Nodes=node
PartitionName=closed Nodes=node State=DOWN
END
  mungekey --create --keyfile="$home/munge.key"
  munged --foreground --socket="$home/munge.socket" --key-file="$home/munge.key" --pid-file="$home/munged.pid" \
    --seed-file="$home/munged.seed" >"$home/munged.log" 2>&1 &
  daemons+=($!)
  wait_for test -S "$home/munge.socket"
  slurmctld -D >"$home/slurmctld.log" 2>&1 &
  daemons+=($!)
  slurmd -D -N node >"$home/slurmd.log" 2>&1 &
  daemons+=($!)
  wait_for node_is_idle
}

# Jobs first, since they would outlive the daemons; munged last, since the others need it.
stop_cluster() {
  local index
  if ((${#daemons[@]} == 3)) && timeout 10 scancel --user="$EUID"; then (wait_for queue_is_empty) || true; fi
  for ((index = ${#daemons[@]} - 1; index >= 0; --index)); do
    kill "${daemons[index]}" 2>/dev/null && wait "${daemons[index]}" || true
  done
  daemons=()
}
