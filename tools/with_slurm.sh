#!/usr/bin/env bash
# Run a command beside a one-node Slurm of its own, then stop that Slurm.
# Usage, as root with Debian's slurm-wlm, munge and iproute2: tools/with_slurm.sh FOLDER COMMAND...
# FOLDER gets the configuration and the logs; jobs.log lists the jobs that ran.
set -euo pipefail

if [ -z "${INSIDE_OWN_NETWORK:-}" ]; then
  INSIDE_OWN_NETWORK=1 exec unshare --net "$0" "$@"  # so that the daemons are reachable on loopback alone
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo

mkdir -p "$1"
home=$(realpath "$1")
shift
mkdir -p "$home"/{state,spool,bin}
head -c 1024 /dev/urandom >"$home/munge.key"
chmod 400 "$home/munge.key"
host=$(hostname -s)

export SLURM_CONF="$home/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=cruisemap
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc=$home/jobs.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
ReturnToService=2
EnforcePartLimits=ALL
MinJobAge=3600
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=8000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF

# A job's own srun does not inherit SLURM_CONF.
for tool in srun scontrol; do
  printf '#!/bin/sh\nSLURM_CONF="%s" exec "%s" "$@"\n' "$SLURM_CONF" "$(command -v $tool)" >"$home/bin/$tool"
  chmod +x "$home/bin/$tool"
done
export PATH="$home/bin:$PATH"

started=()
trap 'scancel --me || true; kill "${started[@]}"; wait' EXIT
wait_for() {
  for _ in $(seq 300); do eval "$1" 2>/dev/null && return; sleep 0.1; done
  echo "Slurm did not start. See the logs in $home" >&2
  return 1
}

munged --foreground --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
  --pid-file="$home/munged.pid" --seed-file="$home/munged.seed" >"$home/munged.log" 2>&1 &
started+=($!)
wait_for '[ -S "$home/munge.socket" ]'
slurmctld -D >"$home/slurmctld.log" 2>&1 &
started+=($!)
slurmd -D >"$home/slurmd.log" 2>&1 &
started+=($!)
wait_for 'sinfo --noheader --format=%t | grep -qx idle'

"$@"
