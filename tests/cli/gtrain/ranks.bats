#!/usr/bin/env bats
# gtrain and geval under MPI.

load ../../support/common

OPTIONS=(--aug mh --batch-size 50 --num-epochs 1 --lr 0.01 -q)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    gsynth graph --nodes 1500 --train 290 -o g.shard
    for parts in 1 3 4; do gpart -q -k $parts g.shard -o $parts.parts; done
    gtrain g.shard "${OPTIONS[@]}" --log one.jsonl -o one.shard
}

setup() {
    enter_empty_folder
    ln -s "$BATS_FILE_TMPDIR" in
}

# fail_together PATTERN COMMAND...: on three ranks, each of which exits 1, leaving no file behind.
fail_together() {
    local before
    before=$(ls -A)
    rm -f ../statuses
    fails 0 "$1" ranks 3 sh -c '"$@"; echo $? >>../statuses' - "${@:2}"
    [ "$(xargs <../statuses)" = '1 1 1' ]
    [ "$(ls -A)" = "$before" ]
}

@test "collectives and row exchange work on 2 and 3 ranks, over TCP and shared memory" {
    OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo ranks 2 "$BUILD/tests/unit/comm/comm"
    ranks 3 "$BUILD/tests/unit/comm/comm"
}

@test "1 to 4 ranks on 1, 3 or 4 parts give the same losses, proposals and accuracy" {
    for n in 1 2 3 4; do
        for parts in 1 3 4; do
            ranks $n gtrain in/$parts.parts "${OPTIONS[@]}" --log log.jsonl -o model.shard
            same_losses log.jsonl in/one.jsonl 1e-4
            holds "map(select(.event == \"step\")) | length == 6" log.jsonl
            holds ".[0].by_rank.nodes | length == $n and add == 1500 and max < 1.1 * 1500 / $n" log.jsonl
            holds '[.[] | select(.event == "proposal")] | .[:length / 2] as $a | .[length / 2:] as $b
                | length > 0 and ([$a, $b] | transpose | all(.[0].delta_e == .[1].delta_e
                    and (.[0].log_alpha - .[1].log_alpha | fabs < 1e-4)))' log.jsonl in/one.jsonl
            holds 'map(select(.event == "end").test_accuracy) | .[0] == .[1]' log.jsonl in/one.jsonl
        done
    done
}

@test "so do three layers without augmentation, with threads, and all neighbours" {
    options=(-q --batch-size 64 --num-epochs 2 --num-layers 3 --fan-out '-1,0,70')
    gtrain in/g.shard "${options[@]}" --log one.jsonl -o model.shard
    ranks 3 gtrain in/4.parts "${options[@]}" --log three.jsonl -o a.shard
    ranks 3 gtrain in/4.parts "${options[@]}" --threads 2 -o b.shard
    same_losses one.jsonl three.jsonl 1e-4
    cmp a.shard b.shard
    holds '.[-1].bytes_sent | length == 3 and min > 1e5' three.jsonl
}

@test "the cache of remote rows saves traffic, and changes no byte of the model" {
    # An epoch is one step, so no row is fetched for several together.
    gsynth graph -q --nodes 1500 --train 50 | gpart -q -k 3 -o parts
    options=(-q parts --aug drop --kl 1 --num-hidden 16 --num-epochs 24 --eval-every 0)
    for size in 0 16K 64M; do
        ranks 3 gtrain "${options[@]}" --cache-size $size --log $size.jsonl -o $size.shard
    done
    cmp 0.shard 16K.shard
    cmp 0.shard 64M.shard
    holds 'map(select(.event == "end").bytes_sent | add) | .[0] > .[1] and .[1] > .[2] and .[0] > 2 * .[2]' \
        {0,16K,64M}.jsonl
    holds '.[-1] | .wait_seconds | length == 3 and min > 0' 0.jsonl
    holds 'map(select(.event == "start").by_rank) | .[0].cached == [0, 0, 0] and .[2].cached == .[2].halo
        and (.[1].cached | min > 0)' {0,16K,64M}.jsonl
}

@test "a small cache takes the rows that training reads, even those behind another rank's nodes" {
    gsynth graph -q --nodes 20000 --edges 100000 --features 25 --train 10 |
        gpart -q -k 2 --part-method random -o parts
    for size in 0 100K 64M; do
        for epochs in 1 2; do
            ranks 2 gtrain -q parts --fan-out -1,-1 --num-epochs $epochs --eval-every 0 \
                --cache-size $size --log $size.$epochs -o model.shard
        done
    done
    holds 'map(select(.event == "start").by_rank)[0] | (.cached | max) < (.halo | min) / 5' 100K.1
    # What a second epoch adds is the traffic of training alone.
    holds 'map(select(.event == "end").bytes_sent | add) | [.[1] - .[0], .[3] - .[2], .[5] - .[4]]
        | .[0] > .[1] and .[1] == .[2]' {0,100K,64M}.{1,2}
}

@test "steps that are drawn together fetch a row once, and give the weights of steps that come singly" {
    options=(-q in/3.parts --batch-size 20 --num-epochs 2 --eval-every 0 --cache-size 0 --views views.shard)
    gaug -q in/g.shard --steps 2 -o views.shard
    gsample in/g.shard --batch-size 20 --num-epochs 2 --views views.shard -o batches
    ranks 3 gtrain "${options[@]}" --log windows.jsonl -o model.shard
    ranks 3 gtrain "${options[@]::10}" --batches batches --log singly.jsonl -o model.shard
    same_losses windows.jsonl singly.jsonl 1e-12
    # Rank 0 also passes the stream on.
    holds 'map(select(.event == "end").bytes_sent[1]) | .[0] < 0.5 * .[1]' windows.jsonl singly.jsonl
}

@test "ranks of one node read each other's features in place, with the same result" {
    gsynth graph -q --nodes 40000 --edges 200000 --features 250 --train 600 |
        gpart -q -k 3 --part-method random -o parts
    options=(-q parts --num-hidden 260 --batch-size 200 --num-epochs 1 --fan-out '5,5')
    ranks 3 gtrain "${options[@]}" --log shared.jsonl -o shared.shard
    holds '.[0].by_rank.shared | max > 0' shared.jsonl || skip 'shared memory cannot have huge pages here'
    holds '.[0].by_rank | [.shared, .nodes] | transpose | all(add == 40000)' shared.jsonl
    ranks 3 gtrain "${options[@]}" --cache-size 0 --log apart.jsonl -o apart.shard
    cmp shared.shard apart.shard
    holds 'map(select(.event == "end")) | (.[0].bytes_sent | add) < 0.3 * (.[1].bytes_sent | add)
        and (.[0].peak_rss_bytes | max) < (.[1].peak_rss_bytes | max)' shared.jsonl apart.jsonl
    # Without memory for a copy of all in each rank, nothing is shared.
    ranks 3 prlimit --rss=250000000 gtrain "${options[@]}" --num-epochs 0 --log short.jsonl -o model.shard
    holds '.[0].by_rank | .shared == [0, 0, 0] and .cached == .halo' short.jsonl
}

@test "bf16 halves the traffic, and rounds local and remote rows alike" {
    for network in '--num-hidden 48' '--arch gcn' '--arch gat --num-heads 2'; do
        read -ra options <<<"-q --batch-size 100 --num-epochs 2 --lr 0.01 --cache-size 0 $network"
        ranks 3 gtrain in/3.parts "${options[@]}" --log wide.jsonl -o wide.shard
        ranks 3 gtrain in/3.parts "${options[@]}" --precision bf16 --log three.jsonl -o three.shard
        gtrain in/g.shard "${options[@]}" --precision bf16 --threads 2 --log one.jsonl -o one.shard
        gtrain in/g.shard "${options[@]}" --precision bf16 --threads 1 -o - | cmp - one.shard
        same_losses one.jsonl three.jsonl 0.01
        same_losses wide.jsonl three.jsonl 0.02
        holds 'map(select(.event == "end").bytes_sent | add) | .[1] < 0.7 * .[0]' wide.jsonl three.jsonl
        # Before any update, only the order of sums may differ.
        holds 'map(select(.event == "step" and .epoch == 1 and .step == 0).loss)
            | (.[0] - .[1] | fabs < 1e-6) and (.[0] - .[2] | fabs > 1e-5)' {one,three,wide}.jsonl
        geval three.shard in/g.shard >one.json
        ranks 3 geval three.shard in/3.parts -o three.json
        holds '(map(.loss // .test_loss | values) | .[-3:] | max - min < 1e-6)' three.jsonl one.json three.json
    done
}

@test "a rank with no training node, or no node at all, changes nothing" {
    numpy 'split = shards.read("in/g.shard")[1]["split"]
np.savetxt("parts.txt", np.where(split == 1, 3, np.arange(1500) % 2 * 2), "%d")'
    gpart -q --assignment parts.txt in/g.shard -o g.parts
    ranks 4 gtrain g.parts "${OPTIONS[@]}" --log log.jsonl -o model.shard
    holds '.[0].by_rank | .train == [0, 0, 0, 290] and .nodes[1] == 0' log.jsonl
    same_losses log.jsonl in/one.jsonl 1e-4
}

@test "a run succeeds when each rank can see only its own part's file" {
    for rank in 0 1 2; do
        mkdir -p node$rank/g.parts
        cp in/3.parts/part-0000$rank.shard node$rank/g.parts
    done
    apart=(ranks 3 sh -c 'cd "node$OMPI_COMM_WORLD_RANK" && exec "$@"' -)
    "${apart[@]}" gtrain g.parts "${OPTIONS[@]}" --log log.jsonl -o model.shard
    same_losses node0/log.jsonl in/one.jsonl 1e-4
    "${apart[@]}" geval "$BATS_FILE_TMPDIR/one.shard" g.parts | holds '.count == 300'
}

@test "geval gives the same figures on any number of ranks, with any chunk" {
    geval in/one.shard in/g.shard -o one.json
    for n in 2 3 4; do
        ranks $n geval in/one.shard in/3.parts --batch-size-eval $((n == 2 ? 5000 : 1)) >more.json
        holds '.[0].accuracy == .[1].accuracy and (.[0].loss - .[1].loss | fabs < 1e-5)' one.json more.json
    done
}

@test "a cut, flipped, foreign or missing part on one rank ends all ranks with its cause" {
    gpart -q -k 3 --part-method random in/g.shard -o other.parts
    part=g.parts/part-00002.shard
    while IFS='|' read -r damage cause; do
        cp -rT in/3.parts g.parts
        $damage
        fail_together "gtrain: $cause" gtrain g.parts -o model.shard --log log.jsonl
        fail_together "geval: $cause" geval in/one.shard g.parts -o figures.json
    done <<-END
		truncate -s -1000 $part|$part: truncated at byte*
		flip_bit $part 40000|$part: damaged: checksum mismatch in bytes*
		cp other.parts/part-00002.shard $part|$part: part 2 is from another set*
		cp in/one.jsonl $part|$part: not a shard*
		rm $part|g.parts: part-00002.shard is missing
	END
}

@test "a shard of the wrong kind, or a damaged model, ends all ranks" {
    fail_together 'gtrain: in/one.shard: wrong kind of shard: model, where graph is needed' gtrain in/one.shard -o model.shard
    fail_together 'geval: in/g.shard: wrong kind of shard: graph, where model* is needed' geval in/g.shard in/one.shard
    cp in/one.shard .
    flip_bit one.shard -200
    fail_together 'geval: one.shard: damaged: checksum mismatch*' geval one.shard in/3.parts
}

@test "a loss that is not finite ends all ranks, and the earlier model stays" {
    cp in/one.shard model.shard
    fail_together 'gtrain: the loss is not finite at epoch 2, step 0; lower --lr*' gtrain -q in/3.parts --lr 1e30 -o model.shard
    fail_together 'gtrain: *not finite*' gtrain -q in/3.parts --lr 1e30 --aug mh -o model.shard
    fail_together 'gtrain: *not finite*' gtrain -q in/3.parts --lr 1e30 --num-epochs 1 -o model.shard
    cmp model.shard in/one.shard
}

@test "a full disk ends all ranks, and leaves nothing on it" {
    unshare -rm true 2>/dev/null || skip 'mount namespaces are not allowed here'
    export -f fails ranks fail_together
    mkdir disk
    unshare -rm bash -ec 'mount -t tmpfs -o size=16k none disk
        fail_together "gtrain: disk/model.shard: cannot write: No space left on device" \
            gtrain -q in/3.parts --num-hidden 256 --num-epochs 1 -o disk/model.shard
        test -z "$(ls -A disk)"'
}

@test "a log that cannot be written ends all ranks" {
    fail_together 'gtrain: /dev/full: cannot write: No space left on device' gtrain -q in/3.parts --log /dev/full -o model.shard
}

@test "under a launcher, pipes are refused, bad usage is reported once, and the batch size is explained" {
    fails 2 'gtrain: under mpirun or srun, name the output with -o' ranks 2 gtrain in/g.shard
    fails 2 'gtrain: standard input: several ranks cannot read a pipe*' ranks 2 gtrain -o model.shard
    fails 0 'gtrain: --dropout must be below 1' ranks 3 sh -c 'gtrain --dropout 1; test $? = 2'
    run -0 ranks 2 gtrain in/g.shard --num-epochs 1 -o model.shard
    [[ ${lines[0]} == "gtrain: --batch-size 1000 is the whole step's, shared by 2 ranks"* ]]
}

@test "ranks that share CPUs share them out" {
    unset OMP_NUM_THREADS
    for n in 1 2; do
        ranks $n gtrain -q in/g.shard --num-epochs 0 --log log.jsonl -o model.shard
        holds ".[0].threads == ([1, $(($(nproc) / n))] | max)" log.jsonl
    done
}
