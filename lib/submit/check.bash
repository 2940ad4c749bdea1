# What can be found wrong before anything is queued.

# A tool parses its options and opens its output before it does any work. With an output that
# cannot be opened, it ends at once, and with status 2 only for bad usage.
check_usage() {
    local message status=0
    command -v "$1" >/dev/null || die 1 "$1 is not installed"
    message=$("$@" -o /dev/null/none 2>&1 </dev/null) || status=$?
    ((status < 2)) || die 2 "${message##*$'\n'}"
}

# Sets `prepared` to what the trainer reads, and `source` to the arguments from which
# prepare.sbatch makes that: none for a shard that serves as it is.
check_data() {
    local about
    prepared=$dir/data source=("$kind" "${pack[@]}")
    if [[ $data ]]; then
        [[ -f $data || -d $data ]] || die 1 "$data: no such file or folder"
        data=$(realpath -s -- "$data")
    elif ((${#pack[@]} == 0)); then
        die 2 'DATA is missing: a file or folder for gpack, or a shard'
    fi
    if [[ $data ]] && about=$(gshow --json "$data" 2>/dev/null); then
        [[ $about == "{\"kind\":\"$kind\","* ]] || die 1 "$data: wrong kind of shard: $trainer needs $kind"
        ((${#pack[@]} == 0)) || die 2 "$data is a shard already, so --pack does not apply"
        source=("$data")
        if [[ $ranks == 1 || $kind == clients || $about != *'"parts":1,'* ]]; then
            prepared=$data source=()
            return
        fi
    else
        if [[ $data && $kind == clients ]]; then
            if [[ " ${pack[*]}" == *' --config'* ]]; then source+=(--data-path); else source+=(--train); fi
        fi
        source+=(${data:+"$data"})
        check_usage gpack "${source[@]}"
    fi
    [[ $(realpath -m -- "${data:-/}")/ != "$prepared"/* ]] ||
        die 2 "$prepared is where the prepared data goes; choose another --run-dir"
}

check_options() {
    local i word own ours='^(-o|--output|--log|--checkpoint|--check[-_]options|-h|--help|--version)(=|$)'
    for i in "${!folders[@]}"; do
        own_options "$i"
        for word in "${options[@]}" "${own[@]}" "${pack[@]}" "${eval[@]}"; do
            [[ ! $word =~ $ours ]] || die 2 "${word%%=*} cannot be passed on; gsubmit places each run's files"
        done
        # Seeds alone cannot make a difference here.
        [[ $i == 0 || ${#sweeps[@]} -gt 0 ]] || break
        check_usage "$trainer" "$prepared" "${options[@]}" "${own[@]}" --checkpoint "$dir" --check-options
    done
    check_usage geval model "$prepared" "${eval[@]}"
}
