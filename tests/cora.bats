#!/usr/bin/env bats
# The main job, on real data.

load common

@test "on Cora, MH-Aug on two ranks averages 0.82 over five seeds, and 0.02 more than no augmentation" {
    need_data graphs/cora
    gpack graph "$DATA/graphs/cora" --normalize-rows | gpart --num-parts 2 -o cora.parts
    for aug in mh none; do
        for seed in 1 2 3 4 5; do
            ranks 2 gtrain -q cora.parts --aug $aug --preset cora --num-hidden 64 --lr 0.01 \
                --num-epochs 500 --seed $seed -o model.shard
            geval model.shard cora.parts
        done | jq -sc --arg aug $aug 'map(.accuracy) | {$aug, mean: (add / length), seeds: .}'
    done >means.json
    sed 's/^/# /' means.json >&3
    holds 'all(.seeds | length == 5) and .[0].mean >= 0.82 and .[0].mean >= .[1].mean + 0.02' means.json
}
