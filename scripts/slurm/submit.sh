#!/usr/bin/env bash
# Runs a campaign as a Slurm job array, and then a job that merges its corpus and writes its report.
#
#   submit.sh SHARDS FOLDER [SEED_DIR...] -models=A,B -max_total_time=SECONDS [FLAG...]
#
# FOLDER, which all nodes must see, gets corpus/, found/, merged/, report.html and logs/. Paths are
# relative to the current folder. $DXP_FUZZ names the program, and $DXP_SBATCH holds further options
# for sbatch, such as "--partition=cpu --time=1-0 --cpus-per-task=8". It prints the two jobs' numbers.
set -euo pipefail

if (($# < 3)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
  sed -n '2,8s/^# \?//p' "${BASH_SOURCE[0]}" >&2
  exit 1
fi
shards=$1
folder=$2
shift 2
program=$(command -v "${DXP_FUZZ:-dxp-fuzz}") || {
  echo "error: ${DXP_FUZZ:-dxp-fuzz} was not found. Put it on PATH, or set DXP_FUZZ." >&2
  exit 1
}
read -ra options <<<"${DXP_SBATCH:-}"
mkdir -p "$folder/logs"

array=$(sbatch --parsable --job-name=dxp-fuzz --array="0-$((shards - 1))" --requeue \
  --open-mode=append --output="$folder/logs/shard-%a.log" "${options[@]}" \
  "$(dirname "${BASH_SOURCE[0]}")/shard.sh" "$shards" \
  "$program" "$folder/corpus" "$@" "-artifact_prefix=$folder/found/")
array=${array%%;*}

# It follows a shard that has failed for good too, since what that one found is whole.
flags=()
for word in "$@"; do
  if [[ $word == -* ]]; then flags+=("$word"); fi
done
merge=("$program" "$folder/merged" "$folder/corpus" "$@" -merge=1 -max_total_time=0 -stop_on_plateau=0)
report=("$program" "$folder/found" "${flags[@]}" "-report=$folder/report.html")
last=$(sbatch --parsable --job-name=dxp-merge --dependency="afterany:$array" --requeue \
  --open-mode=append --output="$folder/logs/merge.log" "${options[@]}" <<SCRIPT
#!/usr/bin/env bash
${merge[*]@Q} && ${report[*]@Q}
SCRIPT
)
echo "$array ${last%%;*}"
