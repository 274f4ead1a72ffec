#!/usr/bin/env bash
# Tries submit.sh on a real Slurm of two nodes on this machine: it runs an array, kills one shard,
# and checks that the merged result loses nothing. It needs root and Debian's packages:
#
#   apt-get install slurmctld slurmd slurm-client munge iproute2
#
# The cluster lives in namespaces of its own, with no route out, and ends with the script.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

if [[ ${1:-} != --inside ]]; then
  exec unshare --net --uts --pid --fork --mount-proc --kill-child "${BASH_SOURCE[0]}" --inside
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"

fail() {
  tail -n 20 ./*.log campaign/logs/* >&2 || true
  echo "error: $1" >&2
  exit 1
}

# Runs a command until it succeeds.
await() {
  for _ in {1..600}; do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.2
  done
  fail "gave up waiting for: $*"
}

start_cluster() {
  # With no interface but lo, getaddrinfo resolves nothing.
  hostname localhost
  ip link set lo up
  ip link add near type veth peer name far
  ip address add 127.0.0.2/32 dev near
  ip link set near up

  mkdir state one two
  head -c 128 /dev/urandom >munge.key
  chmod 400 munge.key
  munged --force --key-file=munge.key --socket="$work/munge" --pid-file=munge.pid \
    --log-file=munge.log --seed-file=munge.seed
  export SLURM_CONF=$work/slurm.conf
  cat >"$SLURM_CONF" <<CONF
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge,cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/%n
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/%n.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/%n.log
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=1
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=1
PartitionName=all Nodes=one,two Default=YES State=UP
CONF
  slurmctld
  slurmd -N one
  slurmd -N two
  await bash -c 'sinfo -h -t idle -o %D | grep -x 2'
}

features() {
  "$DXP_FUZZ" "$@" "${flags[0]}" -runs=0 -print_final_stats=1 -error_exitcode=0 2>&1 |
    sed -n 's/^stat::features: *//p'
}

start_cluster
export DXP_FUZZ=$root/build/dxp-fuzz
files=$root/harnesses/demo/files
flags=("-models=$files/original.onnx,$files/retrained.onnx" "-seed_inputs=$files/seeds.idx.gz")
read -r array last < <("$root/scripts/slurm/submit.sh" 2 campaign "${flags[@]}" -linf=32 \
  -threads=1 -max_total_time=6)

await grep NEW campaign/logs/shard-1.log
await grep INITED campaign/logs/shard-0.log
[[ $(squeue -h -j "$array" -o %N | sort | xargs) == "one two" ]] || fail "a node has no shard"
pkill -KILL -f -- '^[^ ]*dxp-fuzz .*-shard=1/2'
cp campaign/found/findings.1.jsonl before.jsonl
await bash -c "scontrol show job $last | grep -E 'JobState=(COMPLETED|FAILED)'"

scontrol show job "$last" | grep -q JobState=COMPLETED || fail "the merge failed"
[[ $(grep -c INITED campaign/logs/shard-1.log) == 2 ]] || fail "the shard did not run twice"
cmp -n "$(stat -c %s before.jsonl)" before.jsonl campaign/found/findings.1.jsonl ||
  fail "the killed shard's log has changed"
mapfile -t announced < <(sed -n 's/.*Test unit written to //p' campaign/logs/shard-*.log)
for file in "${announced[@]}"; do
  [[ $(cat campaign/found/findings.*.jsonl | grep -c "${file##*/}") == 1 ]] ||
    fail "$file is not logged once"
  grep -q "${file##*/}" campaign/report.html || fail "the report lacks $file"
done
"$DXP_FUZZ" "${announced[@]}" "${flags[0]}" -error_exitcode=0 2>&1 |
  grep -qE 'differ on ([0-9,]+) of \1 inputs' || fail "an artifact does not replay"
whole=$(features campaign/corpus "${flags[1]}")
merged=$(features campaign/merged)
((merged == whole)) || fail "the merge has $merged of $whole features"
"$DXP_FUZZ" -status=1 campaign/corpus
echo "One shard was killed and requeued. All ${#announced[@]} findings are logged once, replay and" \
  "are in the report; $(find campaign/merged -name '*.png' | wc -l) merged files keep all $whole" \
  "features of $(find campaign/corpus -name '*.png' | wc -l) and the seeds."
