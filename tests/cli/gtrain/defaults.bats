#!/usr/bin/env bats
# What gtrain does when it is told little, and what it says of the result.

load ../../support/common

setup() {
    enter_empty_folder
    gsynth graph -q --nodes 1000 --classes 5 --train 50 --valid 300 --signal 1.5 --features 16 -o g.shard
}

@test "without a length, a run ends once validation has stopped improving, also if it is stopped" {
    run -0 --separate-stderr gtrain g.shard --log log.jsonl -o model.shard
    [[ $stderr == *"the model's validation accuracy is 0."*' for the majority class'* && $stderr != *warning* ]]
    holds '.[0].total == null and .[0].options.num_epochs == null
        and (.[-1] | .epochs >= .best_epoch + 100 and .epochs < 2000 and .assessment.score > 0.7)' log.jsonl
    geval model.shard g.shard --split valid | cat - <(tail -1 log.jsonl) |
        holds '.[0].accuracy == .[1].assessment.score and (.[0].per_class | map(.count) | max) / 300 == .[1].assessment.baseline'
    for _ in {1..12}; do
        run -75 gtrain g.shard --checkpoint ck --max-time 1e-6 -o resumed.shard
    done
    [[ $output == *'after 12 steps;'* ]]
    for _ in 1 2; do gtrain -q g.shard --checkpoint ck | cmp - model.shard; done
    gtrain -q g.shard --patience 200 --eval-every 1 --log log.jsonl -o model.shard
    holds '.[-1] | .epochs == .best_epoch + 200' log.jsonl
}

@test "where validation cannot end a run, it makes 500 steps or 20 epochs" {
    gsynth graph -q --nodes 300 --train 100 --valid 0 -o g.shard
    gtrain -q g.shard --log log.jsonl -o model.shard
    holds '.[-1] | .epochs == 500 and .assessment.split == "training" and .assessment.score > 0.9' log.jsonl
    gtrain -q g.shard --batch-size 2 --log log.jsonl -o model.shard
    holds '.[-1].epochs == 20' log.jsonl
}

@test "a model that is unfinished, trivial or constant draws a warning" {
    fails 0 'gtrain: warning: validation was still improving*raise --num-epochs' gtrain -q g.shard --num-epochs 10 -o model.shard
    run -0 gtrain -q g.shard --class-weights 0,0,1,0,0 --keep last --num-epochs 100 -o model.shard
    [[ $output == *'no better than the majority class'*'predicts one class'* ]]
}

@test "weight decay follows the size of the features and the number of labels" {
    gtrain -q g.shard --num-epochs 0 --log log.jsonl -o model.shard
    numpy 'import json
g = shards.read("g.shard")[1]
norm = np.sqrt((g["features"][g["split"] == 1].astype(float) ** 2).sum(1).mean())
assert norm / 4 / 50 > 0.01 and json.loads(open("log.jsonl").readline())["options"]["decay"] == 0.01'
    printf '%s\n' id,x,y,label a,3,4,0 b,0,5,1 c,5,0,0 d,-4,3,1 >nodes.csv
    for copy in {1..99}; do sed -n "2,5s/^/$copy/p" nodes.csv; done >more.csv
    cat more.csv >>nodes.csv
    printf '%s\n' source,target a,b >edges.csv
    gpack graph -q --features nodes.csv --edges edges.csv --no-standardize --split-ratio 1,0,0 | gtrain -q --num-epochs 0 | gshow --json |
        holds '.options | .decay == 0.0031 and .metric == "roc-auc"'
}

@test "MH-Aug holds up for every network, where the paper's losses with a heavy weight collapse" {
    late='map(select(.event == "eval").valid_accuracy) | .[-20:] | add / length'
    for arch in sage gcn gat; do
        for aug in none mh; do
            gtrain -q g.shard --arch $arch --aug $aug --num-epochs 600 --log $aug.jsonl -o model.shard
            jq -s "$late" $aug.jsonl
        done >$arch.json
        holds '.[1] > .[0] - 0.01' $arch.json
        holds 'map(select(.event == "epoch"))[100:] | all(.delta_e < 0.7 and .delta_v < 0.95 and .delta_v > 0.3)' mh.jsonl
    done
    holds '.[1] > .[0] + 0.04' sage.json
    heavy=(gtrain -q g.shard --arch gat --aug mh --preset general --kl 8 --num-epochs 400 -o model.shard)
    "${heavy[@]}" --confidence 0 --log paper.jsonl
    "${heavy[@]}" --log guarded.jsonl
    holds "$late < 0.7" paper.jsonl
    holds "$late > 0.85" guarded.jsonl
}

@test "the automatic preset fades where labels abound" {
    gsynth graph -q --nodes 2000 --classes 2 --train 1000 | gtrain -q --aug mh --num-epochs 0 | gshow --json |
        holds '.options | .kl == 0.2 and .entropy_weight == 0.1 and .mu_e == 0.1 and .mu_v == 0.14 and .lam1_v == 0.25'
}

@test "--extra-ratio takes fewer extra nodes than the default, and the same from a stream" {
    gsynth graph -q --nodes 3000 --classes 2 --train 1000 -o many.shard
    gaug -q many.shard --steps 2 -o views.shard
    train=(gtrain -q many.shard --num-epochs 2 --log log.jsonl)
    gsample many.shard --num-epochs 2 --views views.shard |
        "${train[@]}" --batches - --extra-ratio 0.2 -o piped.shard
    cp log.jsonl piped.jsonl
    "${train[@]}" --views views.shard --extra-ratio 0.2 -o model.shard
    same_losses log.jsonl piped.jsonl 1e-9
    "${train[@]}" --views views.shard -o model.shard
    holds '.[0].options.extra_ratio == 1' log.jsonl
    holds 'map(select(.event == "epoch").inputs) | .[0] < .[2]' piped.jsonl log.jsonl
    fails 2 'gtrain: --extra-ratio needs minibatches*' gtrain g.shard --aug mh --full-batch --extra-ratio 1 -o model.shard
}

@test "dropping edges is DropEdge, in gtrain and through gaug, unless losses are asked for" {
    train=(gtrain -q g.shard --num-epochs 3 --log log.jsonl -o model.shard)
    plain='map(select(.event == "step")) | length == 3 and all(.loss == .supervised_loss and .entropy_loss == null)'
    "${train[@]}" --drop-edges 0.2
    holds "$plain" log.jsonl
    gaug -q g.shard --drop-edges 0.2 --steps 2 -o views.shard
    "${train[@]}" --views views.shard
    holds "$plain" log.jsonl
    gsample g.shard --num-epochs 3 --views views.shard | "${train[@]}" --batches -
    holds "$plain" log.jsonl
    "${train[@]}" --drop-edges 0.2 --preset cora
    holds '.[0].options | .kl == 0.5 and .entropy_weight == 0.5' log.jsonl
}

@test "an option of a method that is off is refused" {
    while read -r needs option; do
        # shellcheck disable=SC2086  # several words
        fails 2 "gtrain: ${option%% *} needs $needs*" gtrain g.shard $option -o model.shard
    done <<END
--aug --kl 1
--aug --entropy-weight 1 --aug none
--aug --confidence 0.5
--aug --option-loss 1
--aug --extra-ratio 1
--aug --preset cora
--aug?mh --mu-e 0.1
--aug?mh --max-proposals 5 --aug drop
--aug?mh --total-proposals 5
--aug?drop --drop-edges 0.1 --aug mh
--arch?gat --num-heads 2
--checkpoint --checkpoint-every 5
END
    fails 2 'gaug: --preset needs --aug mh' gaug g.shard --drop-edges 0.1 --preset cora -o views.shard
    only_files g.shard
}

@test "a checkpoint gives its values to the options that are left out, on any ranks" {
    options=(--arch gcn --aug mh --preset cora --num-hidden 5 --lr 0.05 --num-epochs 6 --seed 3 --keep last)
    gtrain -q g.shard "${options[@]}" -o whole.shard
    run -75 gtrain g.shard "${options[@]}" --checkpoint ck --max-time 1e-6 -o model.shard
    cp -r ck shared
    fails 1 'gtrain: ck: was written with --preset cora, not general*' gtrain g.shard --preset general --checkpoint ck -o model.shard
    gtrain -q g.shard --checkpoint ck | cmp - whole.shard
    ranks 2 gtrain -q g.shard --checkpoint shared -o model.shard
    diff <(gshow --json whole.shard | jq .options) <(gshow --json model.shard | jq .options)
}

@test "a run that 0.1.0 began with its defaults ends as it would have" {
    v1=$TOP/tests/fixtures/v1
    cp -r "$v1/gnn-default-checkpoint" ck
    chmod -R u+w ck
    gtrain -q "$v1/graph.parts" --aug mh --checkpoint ck -o model.shard
    numpy 'import sys
(_, old), (_, new) = shards.read(sys.argv[1]), shards.read("model.shard")
weights = [name for name in old if name.startswith("layers.")]
assert len(weights) == 6 and all(np.allclose(old[name], new[name], atol=1e-4) for name in weights)' "$v1/gnn-default-model.shard"
}

@test "the loss picks the best epoch where validation has only one of two classes" {
    gsynth graph -q --nodes 60 --features 4 --classes 2 --train 2 --valid 1 -o g.shard
    gtrain -q g.shard --patience 3 --log log.jsonl -o model.shard
    holds '.[-1] as $last | $last.kept == "best" and $last.valid_roc_auc == null
        and (map(select(.event == "eval")) | min_by(.valid_loss).epoch) == $last.best_epoch' log.jsonl
}

@test "a run on a stream resumes with its own seed" {
    gsample -q g.shard --num-epochs 6 -o batches.shard
    gtrain -q g.shard --batches batches.shard --seed 5 --num-epochs 3 --keep last --checkpoint ck -o model.shard
    gtrain -q g.shard --batches batches.shard --checkpoint ck |
        cmp - <(gtrain -q g.shard --batches batches.shard --seed 5 --keep last)
}
