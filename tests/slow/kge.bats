#!/usr/bin/env bats
# The accuracy of kgtrain's defaults, which takes minutes to show.

load ../support/common

@test "a bare command reaches MRR 0.92 on UMLS, in the mean of five seeds" {
    need_data kg/umls.tar.gz
    gpack triples -q "$DATA/kg/umls.tar.gz" -o umls.shard
    for seed in 1 2 3 4 5; do
        kgtrain -q umls.shard --seed $seed | geval - umls.shard
    done | holds 'length == 5 and (map(.mrr) | add / 5 >= 0.92)'
}

@test "a bare command reaches MRR 0.34 on FB15k-237" {
    need_data kg/FB15k-237.tar.gz
    gpack triples -q "$DATA/kg/FB15k-237.tar.gz" -o fb.shard
    kgtrain -q fb.shard | geval - fb.shard | holds '.mrr >= 0.34'
}

@test "complex-n3 reaches the published MRR of 0.47 on WN18RR" {
    need_data kg/WN18RR.tar.gz
    gpack triples -q "$DATA/kg/WN18RR.tar.gz" -o wn.shard
    kgtrain -q wn.shard --preset complex-n3 -rc 0.1 --patience 0 | geval - wn.shard | holds '.mrr >= 0.47'
}

@test "2, 4 and 8 ranks come within 0.02 MRR of one, with 0%, 1% and 30% of links cut" {
    gsynth triples -q --entities 10240 --relations 20 -o kg.shard
    train=(-q --model ComplEx --hidden-dim 32 --lr 0.2 -adv --batch-size 256 --neg-sample-size 32
        --max-step 8000 --valid -o model.shard --log log.jsonl)
    kgtrain kg.shard "${train[@]}"
    one=$(jq 'select(.event == "end").best_mrr' log.jsonl)
    holds '. > 0.3' <<<"$one"
    for count in 2 4 8; do
        gpart -q kg.shard -k $count -o uncut.parts
        for cut in 0 0.01 0.3; do
            # A link is cut if either end is dealt anew and they then lie in different parts.
            numpy 'import glob, sys
count, cut = int(sys.argv[1]), float(sys.argv[2])
part, random = np.zeros(10240, int), np.random.default_rng(1)
for i, path in enumerate(sorted(glob.glob("uncut.parts/*.shard"))):
    part[shards.read(path)[1]["entity_ids"]] = i
moved = random.permutation(10240)[:round(10240 * (1 - (1 - cut * count / (count - 1)) ** 0.5))]
part[moved] = random.integers(count, size=len(moved))
np.savetxt("parts.txt", part, "%d")' $count $cut
            gpart -q kg.shard --assignment parts.txt -o kg.parts
            # gshow counts a pair of entities once, however many triples link them.
            share=$(gshow --json kg.parts | jq '.edge_cut / .train')
            holds ". - $cut | fabs <= 0.3 * $cut" <<<"$share"
            ranks $count kgtrain kg.parts "${train[@]}"
            tail -1 log.jsonl | jq -c "{ranks: $count, cut: $share, one: $one, best_mrr, sent: (.bytes_sent | add)}"
            holds ".[-1].best_mrr - $one | fabs < 0.02" log.jsonl
        done
    done
}

@test "on wn18, in a run too short to converge, four ranks keep up with one" {
    need_data kg/wn18.zip
    gpack triples -q "$DATA/kg/wn18.zip" | gpart -q -k 4 -o wn18.parts
    train=(kgtrain -q wn18.parts --preset wn18-distmult --hidden-dim 64 --max-step 2500 --valid --no-save-emb)
    "${train[@]}" --log 1.jsonl
    ranks 4 "${train[@]}" --log 4.jsonl
    holds 'map(.best_mrr // empty) | .[0] > 0.75 and (.[0] - .[1] | fabs < 0.02)' 1.jsonl 4.jsonl
}
