#!/usr/bin/env bats
# kgtrain and ranking on the device, beside the CPU.

load ../support/common
load ../support/device

SMALL=(-q --threads 1 --hidden-dim 8 --lr 0.1 --batch-size 24 --max-step 6 --log-interval 3)
SAMPLED=(--neg-sample-size 8 -adv)
N3=(--one-vs-all --reciprocal --regularizer n3 -rc 0.05 --optimizer adagrad)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    gsynth triples --entities 70 --relations 3 --triples 400 -o kg.shard
    gpart -q kg.shard -k 2 -o kg.parts
}

setup() {
    need_device
    enter_empty_folder
    ln -s "$BATS_FILE_TMPDIR"/kg.* .
}

# close A B: two logs have the same losses, penalties and MRR.
close() {
    jq -se --slurpfile other "$2" '
        def figures: [.[] | select(.event == "step" or .event == "eval") | .loss, .regularization, .mrr | numbers];
        [figures, ($other | figures)] | (.[0] | length) > 1 and
            (transpose | all((.[0] - .[1] | fabs) <= 1e-3 * (.[0] | fabs)))' "$1"
}

# agree COMMAND...: it trains alike on both.
agree() {
    "$@" --test --log cpu.jsonl -o cpu.shard 2>/dev/null
    "$@" --test --device "$DEVICE" --log device.jsonl -o device.shard
    close cpu.jsonl device.jsonl
}

# TransR and ComplEx follow below.
@test "models have the CPU's losses and ranks, on sampled negatives and 1vsAll" {
    local sampled=(kgtrain kg.shard "${SMALL[@]}" "${SAMPLED[@]}") all=(kgtrain kg.shard "${SMALL[@]}" "${N3[@]}")
    agree "${sampled[@]}" --model TransE_l1 --loss-genre Hinge --neg-deg-sample
    agree "${sampled[@]}" --model RotatE -de --entity-dropout 0.2
    agree "${sampled[@]}" --model QuatE --relation-dropout 0.2
    agree "${sampled[@]}" --model SimplE --precision bf16 --average
    agree "${all[@]}" --model TransE_l2
    agree "${all[@]}" --model RESCAL
}

@test "two ranks have the losses of two on the CPU" {
    agree ranks 2 kgtrain kg.parts "${SMALL[@]}" --model TransR --neg-sample-size 8 --neg-deg-sample \
        --loss-genre SampledSoftmax
    agree ranks 2 kgtrain kg.parts "${SMALL[@]}" "${N3[@]}" --model ComplEx --entity-dropout 0.2
    ranks 2 geval device.shard kg.parts --device "$DEVICE" | cmp - <(geval device.shard kg.shard)
}

@test "runs repeat to the byte, and move between the device and the CPU" {
    local train=(kgtrain kg.shard "${SMALL[@]}" "${SAMPLED[@]}" --model ComplEx --max-step 9 --log-interval 9)
    "${train[@]}" --device "$DEVICE" --log whole.jsonl -o whole.shard
    run -75 "${train[@]}" --device "$DEVICE" --checkpoint same --max-time 1e-9 -o again.shard
    cp -r same moved
    "${train[@]}" --device "$DEVICE" --checkpoint same -o again.shard
    cmp whole.shard again.shard
    run -75 "${train[@]}" --checkpoint moved --max-time 1e-9 -o moved.shard
    "${train[@]}" --device "$DEVICE" --checkpoint moved --log moved.jsonl -o moved.shard
    close whole.jsonl moved.jsonl
}

@test "a DistMult step takes at most 12 launches, never waits, and copies nothing" {
    for steps in 4 24; do
        kgtrain kg.shard "${SMALL[@]}" "${SAMPLED[@]}" --model DistMult --max-step "$steps" --log-interval 1000 \
            --device "$DEVICE" --no-save-emb --log "$steps.jsonl"
    done
    # shellcheck disable=SC2016
    jq -se 'map(select(.event == "end")) as [$short, $long] | def more(key): ($long[key][0] - $short[key][0]) / 20;
        more("device_launches") > 0 and more("device_launches") <= 12 and more("device_waits") == 0 and
            more("bytes_to_device") + more("bytes_from_device") == 0' 4.jsonl 24.jsonl
}

@test "ranking on the device decides ties as the CPU does, and refuses a diverged model" {
    numpy 'import kge
kge.write_data("data", 70, 3, [300, 20, 20])
for name in "TransR", "SimplE":
    kge.write_model(name, name, 70, 3)'
    gpack triples -q data -o tied.shard
    for model in TransR SimplE; do
        gpack model -q "$model" -o "$model.shard"
        for protocol in --ties=mean "--neg-sample-size-eval 30 --no-eval-filter --neg-deg-sample-eval"; do
            # shellcheck disable=SC2086
            geval "$model.shard" tied.shard $protocol --device "$DEVICE" | cmp - <(geval "$model.shard" tied.shard $protocol)
        done
    done
    fails 1 "kgtrain: training has diverged by step*" kgtrain kg.shard "${SMALL[@]}" "${SAMPLED[@]}" \
        --log-interval 1000 --model DistMult --lr 1e30 --device "$DEVICE" -o x
}

@test "DGL-KE's --gpu asks for a GPU if there is one" {
    CUDA_VISIBLE_DEVICES='' OCL_ICD_VENDORS=$PWD run -0 kgtrain kg.shard "${SMALL[@]}" "${SAMPLED[@]}" --gpu 0 -o x
    [[ $output == *"found no GPU, so this runs on the CPU"* ]]
}
