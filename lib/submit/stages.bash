# Starts the stages. The functions named *_stage all take STAGE DEPENDENCY RUN..., and leave in
# `job` the id for the next stage to depend on.

# chain FUNCTION
chain() {
    local job='' after='' each=afterok
    # aftercorr is afterok for each task of an array, so one failed run spares the others.
    [[ -z $sweeping ]] || each=aftercorr
    if [[ $to_prepare ]]; then
        "$1" prepare ''
        after=afterok:$job
    fi
    if ((${#to_train[@]})); then
        "$1" train "$after" "${to_train[@]}"
        "$1" evaluate "$each:$job" "${to_train[@]}"
    fi
    ((${#to_evaluate[@]} == 0)) || "$1" evaluate "$after" "${to_evaluate[@]}"
}

# Sets `script` to the stage's template and its arguments.
script_of() {
    case $1 in
    prepare) script=("$jobs/prepare.sbatch" "$prepared" "$ranks" "${source[@]}") && return ;;
    train) script=("$trainer" "$prepared" "${options[@]}") ;;
    evaluate) script=("$prepared" "${eval[@]}") ;;
    esac
    if [[ $sweeping ]]; then
        script=("$jobs/sweep.sbatch" "$dir/$1.list" "$jobs/$1.sbatch" "${script[@]}")
    else
        script=("$jobs/$1.sbatch" "$dir" "${script[@]}")
    fi
}

# task_ranges RUN...: their tasks, as in 1-3,7.
task_ranges() {
    local i list='' last=-2
    for i; do
        if ((i != last + 1)); then
            list+=,$((i + 1))
        elif [[ ${list##*,} == *-* ]]; then
            list=${list%-*}-$((i + 1))
        else
            list+=-$((i + 1))
        fi
        last=$i
    done
    echo "${list#,}"
}

# Sets `line` to the sbatch command. Later options win, so the user's come after our defaults.
sbatch_line() {
    local -n extra=sbatch_$1
    local id=%j script
    line=(sbatch --parsable "--job-name=${dir##*/}-$1")
    if [[ $1 == prepare ]]; then
        line+=("${sbatch[@]}" --nodes=1 --ntasks=1 --cpus-per-task=1)
    else
        line+=("--ntasks=$ranks" "--cpus-per-task=${threads:-1}" "${sbatch[@]}")
    fi
    if [[ $sweeping && $1 != prepare ]]; then
        line+=("--array=$(task_ranges "${@:3}")") id=%A_%a
    fi
    line+=("${extra[@]}" "--output=${dir//%/%%}/output/$1-$id.txt")
    # Without the second option, a job whose dependency failed would wait for ever.
    [[ -z $2 ]] || line+=("--dependency=$2" --kill-on-invalid-dep=yes)
    script_of "$1"
    line+=("${script[@]}")
}

# local_line STAGE [RUN]: sets `line` to the command that runs the template here.
local_line() {
    local script
    line=(env -u GRAPHSHARD_SITE -u SLURM_JOB_ID -u SLURM_CPUS_PER_TASK)
    if ((ranks > 1)); then
        line+=("GRAPHSHARD_LAUNCHER=mpirun -n $ranks --bind-to none --oversubscribe")
    else
        line+=(GRAPHSHARD_LAUNCHER=env)
    fi
    [[ -z $threads ]] || line+=("OMP_NUM_THREADS=$threads")
    [[ -z $sweeping || $1 == prepare ]] || line+=("SLURM_ARRAY_TASK_ID=$(($2 + 1))")
    script_of "$1"
    line+=(bash "${script[@]}")
}

# remember STAGE JOB [RUN]: note the job in the stage's folder, and set `id` to its full name.
remember() {
    local folder=$dir
    id=$2
    [[ -z $sweeping || $1 == prepare ]] || folder=${folders[$3]} id+=_$(($3 + 1))
    record "$folder/$1.job" "$id"
}

print_stage() {
    local line i runs=("${@:3}")
    job=${1^^}
    if [[ $here ]]; then
        for i in "${runs[@]:-0}"; do local_line "$1" "$i" && quoted "${line[@]}"; done
    else
        sbatch_line "$@"
        quoted "${line[@]}"
    fi
}

try_stage() {
    local line message
    command -v sbatch >/dev/null || die 1 'sbatch is not installed; --local runs without Slurm'
    sbatch_line "$1" '' "${@:3}"
    message=$(sbatch --test-only "${line[@]:1}" 2>&1) ||
        die 1 "Slurm would not take the $1 job: ${message//$'\n'/; }"
}

queue_stage() {
    local line i id runs=("${@:3}")
    sbatch_line "$@"
    job=$("${line[@]}") || die 1 "could not queue the $1 job; submit again when those before it have ended"
    job=${job%%;*}
    echo "$(quoted "${line[@]}") # job $job" >>"$dir/commands"
    for i in "${runs[@]:-0}"; do remember "$1" "$job" "$i"; done
    [[ $quiet ]] || echo "$1 $job"
}

# Sets `outcome` if a run fails or stops, and goes on to the others.
run_stage() {
    local line i id status runs=("${@:3}")
    for i in "${runs[@]:-0}"; do
        if [[ $interrupted ]]; then
            ((outcome)) || outcome=75
            return
        fi
        case $1 in
        train) [[ -e $prepared ]] || continue ;;
        evaluate) [[ -e $prepared && -e ${folders[i]}/model.shard ]] || continue ;;
        esac
        local_line "$1" "$i"
        quoted "${line[@]}" >>"$dir/commands"
        remember "$1" "local-$HOSTNAME-$$" "$i"
        run_to_the_end "$1" "$dir/output/$1-$id.txt" "${line[@]}"
        ((status == 0)) || outcome=$((status == 75 && outcome != 1 ? 75 : 1))
    done
}

interrupted=''

# run_to_the_end STAGE OUTPUT COMMAND...: sets `status`. A signal to us makes a trainer save and
# stop. Its own session keeps Ctrl-C from reaching mpirun, which would kill it instead.
run_to_the_end() {
    local output child again=1 teller passed=USR1
    [[ $1 == train ]] || passed=TERM
    exec {output}> >(trap '' INT HUP && if [[ $quiet ]]; then cat >"$2"; else tee -p "$2" >&2; fi)
    teller=$!
    setsid "${@:3}" </dev/null >&"$output" 2>&1 &
    child=$!
    exec {output}>&-
    [[ $passed == USR1 ]] || child=-$child
    trap 'interrupted=1 again=1; kill -s "$passed" -- "$child" 2>/dev/null || true' INT TERM HUP USR1
    while ((again)); do
        again=0 status=0
        wait "${child#-}" || status=$?
    done
    trap - INT TERM HUP USR1
    wait "$teller" || true
}
