# Loaded by every suite: the tools on PATH, an empty folder per test, and shared checks.
bats_require_minimum_version 1.5.0

# A tool that fails in the middle of a pipe fails the test, also in a test's `bash -c`. The tools' own
# scripts must get no help, so the option is not exported.
set -o pipefail
bash() {
    command bash -o pipefail "$@"
}

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$TOP/build}
DATA=${GRAPHSHARD_DATA:-$TOP/../shared/data}
PATH=$BUILD/bin:$PATH

# shellcheck source=environment.sh
source "$TOP/tests/support/environment.sh"

# Bats keeps files of its own in the test's folder, so work one level down.
enter_empty_folder() {
    mkdir "$BATS_TEST_TMPDIR/work" && cd "$BATS_TEST_TMPDIR/work" || return
}

setup() {
    enter_empty_folder
}

# ranks N COMMAND...: under mpirun, where a hang becomes a failure. Ranks of one thread share a core,
# since one that had its own would spin there while its peer queued behind another suite.
ranks() {
    local pin=()
    [[ ${OMP_NUM_THREADS-} != 1 || $* == *--threads* ]] ||
        pin=(taskset --cpu-list "$(cut -d ' ' -f 39 /proc/self/stat)")
    # With epoll, mpirun's event loop now and then prints a warning as a failed job ends.
    EVENT_NOEPOLL=1 timeout 300 "${pin[@]}" mpirun --quiet -n "$@" </dev/null
}

need_data() {
    [[ -e $DATA/$1 ]] || skip "needs the data set $DATA/$1 (set GRAPHSHARD_DATA)"
}

have_hdf5() {
    grep -q '^#define HAVE_HDF5' "$BUILD/config.h"
}

need_hdf5() {
    have_hdf5 || skip 'this build has no HDF5'
}

# Debian's own Python, which sees Debian's NumPy, with tests/support/shards.py.
numpy() {
    PYTHONPATH=$TOP/tests/support /usr/bin/python3 -B -c "import numpy as np, shards
$1" "${@:2}"
}

# fails STATUS PATTERN COMMAND...: the command exits so, with one line that matches the pattern.
fails() {
    local expected=$1 pattern=$2 code=0 message
    shift 2
    message=$("$@" 2>&1 >/dev/null) || code=$?
    # shellcheck disable=SC2053  # the pattern is a glob
    [[ $code == "$expected" && $message == $pattern && $message != *$'\n'* ]] && return
    printf 'expected status %s and: %s\ngot status %s and: %s\n' \
        "$expected" "$pattern" "$code" "$message" >&2
    return 1
}

# holds FILTER [FILE...]: the jq filter is true of one JSON value, or of a log read as a list.
holds() {
    jq --exit-status --slurp "(if length == 1 then .[0] else . end) | $1" "${@:2}" >/dev/null && return
    echo "does not hold: $1" >&2
    return 1
}

# flip_bit FILE OFFSET; a negative offset counts from the end.
flip_bit() {
    local at=$(($2 < 0 ? $(stat -c %s "$1") + $2 : $2)) byte
    byte=$(od -An -tu1 -j "$at" -N1 "$1")
    printf '%b' "\\$(printf %03o $((byte ^ 16)))" | dd of="$1" bs=1 seek="$at" conv=notrunc status=none
}

# faulty NAME=VALUE... COMMAND...: with tests/support/faults.c preloaded.
faulty() {
    env LD_PRELOAD="$BUILD/tests/support/faults.so" ASAN_OPTIONS=verify_asan_link_order=0 "$@"
}

# A log without what may differ between equal runs: times, sizes, and starts and stops.
substance() {
    jq -c 'select(.event | IN("start", "resume", "stop") | not)
        | with_entries(select(.key | test("second|bytes") | not))' "$1"
}

# same_losses LOG LOG TOLERANCE: both logs have the same steps, with losses that close.
same_losses() {
    jq -en --slurpfile a "$1" --slurpfile b "$2" --argjson tolerance "$3" '
        [$a, $b | map(select(.event == "step"))]
        | (map(map([.epoch, .step])) | .[0] == .[1] and (.[0] | length > 1))
            and (transpose | all(.[0].loss - .[1].loss | fabs <= $tolerance))' >/dev/null && return
    echo "the losses in $1 and $2 differ" >&2
    return 1
}

# The working directory holds just these, hidden files included.
only_files() {
    diff <(find . -mindepth 1 -maxdepth 1 -printf '%P\n' | sort) <(printf '%s\n' "$@" | sed '/^$/d' | sort)
}

# same_weights MODEL MODEL: the tensors are equal bit for bit, whatever the recorded options.
same_weights() {
    numpy 'import sys
a, b = ({k: v.tobytes() for k, v in shards.read(p)[1].items() if not k.startswith("gs.")} for p in sys.argv[1:])
assert a and a == b' "$1" "$2"
}

# same_data REPACKED ORIGINAL: the shards are equal, except that the first was given its split.
same_data() {
    numpy 'import sys
(meta, a), (original, b) = map(shards.read, sys.argv[1:])
original.pop("split_id", None)
keys = lambda meta: {k: v for k, v in meta.items() if not k.startswith("gs.")}
values = lambda tensors: {k: (v.dtype, v.shape, v.tobytes()) for k, v in tensors.items() if not k.startswith(("gs.pad.", "gs.checksum"))}
assert keys(meta) == keys(original) and values(a) == values(b)' "$1" "$2"
}
