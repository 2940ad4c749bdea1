#!/usr/bin/env bats
# One job on two hosts that share nothing but a cable and the file system.

load ../support/common
load ../support/sandbox

setup_file() {
    start_sandbox root || true
}

teardown_file() {
    stop_sandbox
}

@test "a job across two network namespaces over TCP gives the bytes of one on shared memory" {
    need_sandbox
    gsynth graph --nodes 3000 | gpart -q --num-parts 2 -o g.parts
    train=(gtrain -q g.parts --aug mh --batch-size 100 --num-epochs 3)
    ranks 2 "${train[@]}" -o memory.shard
    gsynth graph -q --nodes 40000 --edges 200000 --features 250 --train 600 |
        gpart -q -k 4 --part-method random -o wide.parts
    wide=(gtrain -q wide.parts --batch-size 200 --num-epochs 1 --cache-size 1M)
    ranks 4 "${wide[@]}" --log one-host.jsonl -o one-host.shard

    # The sandbox is the first host. mpirun reaches the second through this instead of ssh.
    cat >agent <<-'END'
		#!/bin/sh
		shift
		exec nsenter --target "$SECOND" --net --uts sh -c "$*"
	END
    cat >job <<-'END'
		mkfifo ready
		unshare --net --uts sh -c 'hostname second && echo >ready && exec sleep 100' >/dev/null 2>&1 &
		export SECOND=$!
		read -r -t 20 <>ready
		ip link add cable type veth peer name cable netns "$SECOND"
		up() { ip link set lo up && ip address add "$1/24" dev cable && ip link set cable up; }
		up 192.0.2.1
		./agent second "$(declare -f up); up 192.0.2.2"
		export OMPI_MCA_btl=tcp,self OMPI_MCA_{btl,oob}_tcp_if_include=cable
		mpirun -H "192.0.2.1:$1,192.0.2.2:$1" -n $((2 * $1)) --mca plm_rsh_agent "$PWD/agent" "${@:2}"
		ip -json -statistics link show cable >cable.json
	END
    chmod +x agent
    inside bash -eo pipefail job 1 "${train[@]}" --log log.jsonl -o tcp.shard
    cmp tcp.shard memory.shard
    holds '.[0].hosts == ["localhost", "second"]' log.jsonl
    holds ".[0].stats64.rx.bytes > $(jq -s '.[-1].bytes_sent[1]' log.jsonl)" cable.json

    # Each host's two ranks share their rows, if they can, and cache some of the other host's.
    inside ip link delete cable
    rm ready
    inside bash -eo pipefail job 2 "${wide[@]}" --log two-hosts.jsonl -o two-hosts.shard
    cmp one-host.shard two-hosts.shard
    holds 'map(select(.event == "start").by_rank) | (.[1].cached | min > 0)
        and ((.[0].shared | max) == 0 or .[1].shared == (.[1].nodes | [.[1], .[0], .[3], .[2]]))' \
        one-host.jsonl two-hosts.jsonl
}
