#!/usr/bin/env bash
# One task of the job array that submit.sh starts: shard.sh SHARDS COMMAND...
#
# Slurm requeues a task whose node fails or is taken away. This does the same for one whose process
# is killed, up to $DXP_REQUEUES times. The new task resumes, and its limits begin again.
set -uo pipefail

shards=$1
shift

# `scancel --batch` and `sbatch --signal=B:...` signal this script alone. A shell runs no trap while
# a command is in the foreground, so the command runs in the background. A signal that comes before
# the command has started is kept for it.
child=
signalled=
forward() {
  signalled=$1
  if [[ -n $child ]]; then kill -s "$1" "$child" 2>/dev/null; fi
}
trap 'forward TERM' TERM INT HUP
trap 'forward USR1' USR1
trap 'forward USR2' USR2

# Findings, of this run or an earlier one, are no failure of the job.
"$@" "-shard=$SLURM_ARRAY_TASK_ID/$shards" -error_exitcode=0 &
child=$!
if [[ -n $signalled ]]; then forward "$signalled"; fi
# A trap ends `wait` early. Bash keeps the child's exit code for the last one.
while kill -0 "$child" 2>/dev/null; do wait "$child"; done
wait "$child"
code=$?

# After 70 and 71 the campaign goes on without the input to blame. A signal to this script is
# scancel, or Slurm's own end.
if [[ -z $signalled ]] && ((code > 128 || code == 70 || code == 71)) &&
  ((${SLURM_RESTART_COUNT:-0} < ${DXP_REQUEUES:-5})); then
  echo "dxp-fuzz ended with $code, so the shard is requeued."
  scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit "$code"
