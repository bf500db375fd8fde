#!/usr/bin/env bash
# Runs a command beside a single-node Slurm cluster on loopback, and then stops the cluster.
# Needs root, and Debian's slurm-wlm and munge.
set -euo pipefail

for program in munged slurmctld slurmd; do
  command -v "$program" > /dev/null || { echo "$program is missing: apt-get install slurm-wlm munge" >&2; exit 1; }
done

home=$(mktemp -d)
chmod 755 "$home"
stop() {
  scancel --me 2> /dev/null || true
  sleep 1
  kill $(jobs -p) 2> /dev/null || true
  wait
  rm -rf "$home"
}
trap stop EXIT

export SLURM_CONF=$home/slurm.conf
cat > "$SLURM_CONF" <<CONF
ClusterName=dabench
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$home/munge.socket,cred_expire=5
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=5
MaxArraySize=3
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES
CONF

mungekey --create --keyfile "$home/munge.key"
munged --foreground --force --key-file "$home/munge.key" --socket "$home/munge.socket" \
  --pid-file "$home/munged.pid" --seed-file "$home/munged.seed" > "$home/munged.log" 2>&1 &
sleep 1
slurmctld -D > "$home/slurmctld.log" 2>&1 &
slurmd -D > "$home/slurmd.log" 2>&1 &

for _ in $(seq 30); do
  sleep 1
  if [ "$(sinfo --noheader --format=%T 2> /dev/null)" = idle ]; then
    "$@"
    exit
  fi
done
tail -n 20 "$home"/*.log >&2
echo "the cluster did not start" >&2
exit 1
