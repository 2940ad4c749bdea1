#!/usr/bin/env bash
# Train, one rank to a task. Before the time limit the trainer saves, and the job requeues itself.
#
#     sbatch --ntasks=RANKS --cpus-per-task=THREADS train.sbatch RUN-FOLDER TRAINER DATA OPTIONS...
#
#SBATCH --job-name=train
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# shellcheck source=/dev/null
[[ -z ${GRAPHSHARD_SITE-} ]] || source "$GRAPHSHARD_SITE"
set -euo pipefail
tools=${GRAPHSHARD_TOOLS-} # has the tools under their plain names; installing adds a default
PATH=${tools:+$tools:}$PATH

run=${1:?name the run folder} trainer=${2:?name the trainer}
shift 2
read -ra launcher <<<"${GRAPHSHARD_LAUNCHER:-srun --mpi=pmix}"
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1} # srun does not inherit it
# Slurm's default fence can let a rank send before its peer can receive, which crashes MPI_Init.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}
export SLURM_WAIT=${SLURM_WAIT:-30}                 # when a rank is lost, end the others
export SLURM_KILL_BAD_EXIT=0                        # but not at once, which would hide status 75

mkdir -p "$run"
"${launcher[@]}" "$trainer" --threads "${SLURM_CPUS_PER_TASK:-0}" "$@" \
    --checkpoint "$run/checkpoints" --log "$run/log.jsonl" -o "$run/model.shard" &

# A signal to this script alone goes on to the ranks. It also interrupts the wait.
trap 'kill -USR1 $! || true; signalled=1' USR1
signalled=1
while ((signalled)); do
    signalled=0 status=0
    wait $! || status=$?
done

if ((status == 75)) && [[ ${SLURM_JOB_ID-} ]]; then
    if ((${SLURM_RESTART_COUNT:-0} < ${GRAPHSHARD_MAX_REQUEUES:-20})); then
        # One task of an array has the array's own id, which would requeue them all.
        scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
    else
        echo "train: not requeued again after ${SLURM_RESTART_COUNT:-0} restarts; submit again to go on" >&2
    fi
fi
exit "$status"
