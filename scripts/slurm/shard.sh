#!/usr/bin/env bash
# One task of the job array that submit.sh starts: shard.sh SHARDS COMMAND...
#
# Slurm requeues a task whose node fails or is taken away. This does the same for one whose process
# is killed, up to $DXP_REQUEUES times. The new task resumes, and its limits begin again.
set -uo pipefail

shards=$1
shift
# Findings are no failure of the job.
"$@" "-shard=$SLURM_ARRAY_TASK_ID/$shards" -error_exitcode=0
code=$?

# After 70 and 71 the campaign goes on without the input to blame. 72 is scancel, or Slurm's own end.
if ((code > 128 || code == 70 || code == 71)) && ((${SLURM_RESTART_COUNT:-0} < ${DXP_REQUEUES:-5})); then
  echo "dxp-fuzz ended with $code, so the shard is requeued."
  scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit "$code"
