#!/usr/bin/env bats
# What kgtrain chooses by itself, and what it says of the result.

load ../../support/common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    gsynth triples -q --entities 128 --relations 3 --triples 700 --split-ratio 0.8,0.1,0.1 | gexport -o text
    gpack triples -q text -o kg.shard
    gpack triples -q --train text/train.txt -o blind.shard
}

setup() {
    enter_empty_folder
    ln -s "$BATS_FILE_TMPDIR"/* .
}

# The options that a run printed to this file.
chosen() {
    sed -n 's/^kgtrain: training with //p' "$1" | grep .
}

# again DATA MESSAGES: the printed options give the bytes of model.shard, without a search.
again() {
    read -ra options < <(chosen "$2")
    kgtrain -q "$1" "${options[@]}" --log again.jsonl | cmp - model.shard
    holds 'all(.event != "trial")' again.jsonl
}

@test "a bare command searches, trains to a plateau, and prints options that repeat it" {
    kgtrain kg.shard --seed 3 --threads 1 --test --valid --log log.jsonl -o model.shard 2>said
    again kg.shard said
    run -1 grep warning said
    # shellcheck disable=SC2016
    holds 'map(select(.event == "trial")) as $trials | .[-1] as $last
        | ($trials | length >= 3) and .[0].total == null
        and ($trials[] | select(.regularization_coef == $last.regularization_coef).mrr)
            >= ($trials | map(.mrr) | max) / 1.005
        and $last.assessment.score == $last.best_mrr and $last.best_mrr > 0.3' log.jsonl
    gshow --json model.shard | holds '.options | .model_name == "ComplEx" and .one_vs_all and .until_plateau'
}

@test "on UMLS, a bare command reaches MRR 0.92, and complex-n3 finds a weight that does" {
    need_data kg/umls.tar.gz
    gpack triples -q "$DATA/kg/umls.tar.gz" -o umls.shard
    for preset in "" complex-n3; do
        kgtrain -q umls.shard ${preset:+--preset "$preset"} | geval - umls.shard | holds '.mrr >= 0.92'
    done
}

@test "a model's name or a flag of DGL-KE keeps DGL-KE's defaults, and a preset does not" {
    start() {
        rm -rf ck
        run -75 kgtrain kg.shard --checkpoint ck --max-time 1e-9 --log log.jsonl -o model.shard "$@"
    }
    for flag in --model=TransE --hidden_dim=400 --lr=0.01 -adv --max_step=80000 --num_proc=1 -rc=2e-6; do
        start "$flag"
        holds '.[0] | .total == 80000 and (.options | .model_name == "TransE_l2" and .hidden_dim == 400
            and .lr == 0.01 and .regularization_coef == 2e-6 and .valid == false)' log.jsonl
    done
    start --preset auto --hidden-dim 8 --batch-size 100 -rc 0.003
    holds '.[0] | .total == null and (.options | .model_name == "ComplEx" and .hidden_dim == 8
        and .batch_size == 100 and .regularization_coef == 0.003)' log.jsonl
}

@test "a larger graph gets sampled negatives, and a length is kept to" {
    gsynth triples -q --entities 17000 --triples 24000 --split-ratio 0.75,0.25,0 -o large.shard
    kgtrain large.shard --preset auto --hidden-dim 4 --max-step 2 --log log.jsonl -o model.shard 2>said
    [[ $(chosen said) == *'--max-step 2 '*'--average '*'--neg-sample-size 512 '*'SampledSoftmax '*'--max-valid 5000' ]]
    again large.shard said
    holds '.[-1].steps == 2 and .[-2].count == 5000' log.jsonl
}

@test "complex-n3 samples its softmax on a large graph, unless it is told or was begun otherwise" {
    gsynth triples -q --entities 9000 --triples 20000 -o large.shard
    train=(kgtrain large.shard --preset complex-n3 -rc 0.05 --hidden-dim 4 --max-valid 10 -o model.shard)
    "${train[@]}" --max-step 2 --checkpoint sampled 2>said
    [[ $(chosen said) == *'--neg-deg-sample '*'--loss-genre SampledSoftmax '* ]]
    again large.shard said
    "${train[@]}" -q --max-step 3 --checkpoint sampled
    gshow --json model.shard | holds '.options | .loss_genre == "SampledSoftmax" and .batch_size == 1024
        and .average and .lr == 0.25 and .patience == 10'
    "${train[@]}" -q --max-step 2 --checkpoint exact --one-vs-all
    "${train[@]}" -q --max-step 3 --checkpoint exact
    gshow --json model.shard | holds '.options | .one_vs_all and .loss_genre == "CE" and .batch_size == 100
        and (.average | not) and .lr == 0.1 and .patience == 3'
}

@test "without validation triples, a bare command has a length and learns" {
    kgtrain blind.shard --log log.jsonl -o model.shard 2>said
    again blind.shard said
    holds '.[-1] | .steps >= 500 and .steps < 600 and (.assessment | .split == "training" and .score > 0.5)' log.jsonl
    fails 1 "kgtrain: blind.shard: has no triples for --valid*" kgtrain blind.shard --until-plateau -o x
}

@test "a run that stays at chance for its first epochs is not taken to have converged" {
    gsynth triples -q --entities 1000 --triples 5000 -o sparse.shard
    kgtrain -q sparse.shard --preset auto --hidden-dim 16 --neg-sample-size 64 --batch-size 256 -rc 0.05 \
        --init-std 1e-9 --log log.jsonl -o model.shard
    holds 'map(select(.event == "eval").mrr) | (.[:8] | max < 0.02) and max > 0.2' log.jsonl
}

@test "a search that is stopped at every step, or a whole run now and then, gives the same bytes and log" {
    for length in "--num-epochs 0.5" ""; do
        read -ra train <<<"kg.shard -q $length"
        kgtrain "${train[@]}" --log whole.jsonl -o whole.shard
        spells=1 limit=1e-9
        until kgtrain "${train[@]}" --checkpoint ck --max-time "$limit" --log spells.jsonl -o spells.shard 2>/dev/null; do
            [[ $? == 75 ]]
            ((spells++))
            [[ $length ]] || limit=$((spells * spells))e-3
        done
        [[ ! $length ]] || holds "map(select(.event | IN(\"trial\", \"end\")).steps) | add == $spells" whole.jsonl
        cmp whole.shard spells.shard
        diff <(substance whole.jsonl) <(substance spells.jsonl)
        rm -r ck
    done
}

@test "a continued run keeps its weight, whatever else the command says, and may change its length" {
    kgtrain -q kg.shard --num-epochs 2 --checkpoint ck --log log.jsonl --no-save-emb
    trials=$(grep -c '"trial"' log.jsonl)
    weight=$(jq 'select(.event == "end").regularization_coef' log.jsonl)
    while IFS='|' read -r options steps; do
        # shellcheck disable=SC2086
        kgtrain -q kg.shard $options --checkpoint ck --log log.jsonl -o model.shard
        holds ".[-1].steps | numbers | . $steps" log.jsonl
        gshow --json model.shard | holds ".options.regularization_coef == $weight"
    done <<'EOF'
|== 18
--model ComplEx --max-step 20|== 20
|== 20
--num-epochs 4|== 35
--until-plateau|> 160
EOF
    [[ $(grep -c '"trial"' log.jsonl) == "$trials" ]]
    kgtrain -q kg.shard --init model.shard --num-epochs 1 --log init.jsonl --no-save-emb
    holds "all(.event != \"trial\") and .[-1].regularization_coef == $weight" init.jsonl
}

@test "a bare command continues a checkpoint of format version 1 with its settings" {
    old=$TOP/tests/fixtures/v1
    cp -r "$old/kge-checkpoint" ck
    kgtrain -q "$old/triples.parts" --checkpoint ck --log log.jsonl -o model.shard
    same_weights model.shard "$old/kge-model.shard"
    holds '.[0] | .total == 40 and (.options | .model_name == "TransR" and .negatives == "local")' log.jsonl
}

@test "trials of 1vsAll see the same batches on any ranks, and choose the same weight" {
    gpart -q kg.shard -k 2 --part-method random -o kg.parts
    kgtrain -q kg.shard --num-epochs 4 --no-save-emb --log one.jsonl
    ranks 3 kgtrain -q kg.parts --num-epochs 4 --no-save-emb --log three.jsonl
    jq -c 'select(.event == "trial")' one.jsonl three.jsonl |
        holds 'length >= 6 and (group_by(.regularization_coef) | all(length == 2 and (.[0].mrr - .[1].mrr | fabs < 0.002)))'
    holds 'map(select(.event == "end").regularization_coef | numbers) | length == 2 and .[0] == .[1]' one.jsonl three.jsonl
}

@test "chance is the MRR of a random order of the candidates that the filter leaves" {
    gsynth triples -q --entities 16 --relations 2 --triples 120 --split-ratio 0.7,0.2,0.1 | gexport -o dense
    gpack triples -q dense | gpart -q -k 2 --part-method random -o dense.parts
    ranks 2 kgtrain -q dense.parts --hidden-dim 4 --max-step 0 --no-save-emb --log log.jsonl
    numpy 'import json
read = lambda name: [tuple(line.split()) for line in open(f"dense/{name}.txt")]
known = read("train") + read("valid") + read("test")
left = [17 - sum(k[a] == t[a] and k[1] == t[1] for k in known) for t in read("valid") for a in (0, 2)]
chance = np.mean([np.mean(1 / np.arange(1, n + 1)) for n in left])
said = json.loads(open("log.jsonl").readlines()[-1])["assessment"]["baseline"]
assert abs(said - chance) < 1e-4, (said, chance)'
}

@test "every run gives its score, and warns of one at chance or still rising" {
    train=(kgtrain kg.shard --model ComplEx --hidden-dim 16 -adv --batch-size 64 --neg-sample-size 16 -o model.shard)
    for seed in 1 2 3 4; do
        "${train[@]}" --max-step 0 --seed $seed 2>said
        [[ $(grep -c 'warning: the model is no better than chance' said) == 1 ]]
    done
    for valid in "" "--valid --eval-interval 40"; do
        # shellcheck disable=SC2086
        "${train[@]}" --lr 0.1 --max-step 120 $valid 2>said
        grep -q 'warning: validation was still improving.*raise --max-step' said
    done
    "${train[@]}" --lr 0.3 --max-step 3000 --log log.jsonl 2>said
    run -1 grep warning said
    grep -q "the model's validation MRR is 0.*for chance" said
    holds ".[-1].assessment.score - $(geval model.shard kg.shard --split valid | jq .mrr) | fabs < 1e-9" log.jsonl
}

@test "an option of a method that is off is refused, except as DGL-KE's examples give it" {
    while IFS='|' read -r options message; do
        # shellcheck disable=SC2086
        fails 2 "kgtrain: $message" kgtrain --check-options $options
    done <<'EOF'
-a 2|--adversarial-temperature needs -adv*
-adv -pw --loss-genre Hinge|-adv does not go with --pairwise*
--margin 3|--margin needs --loss-genre Hinge
--regularizer n3 -rn 2|--regularization-norm needs --regularizer lp
-rn 0 -rc 0.1|--regularization-coef needs*
--preset complex-n3 --neg-sample-size 10|--neg-sample-size needs sampled negatives*
--1vsall --negatives all|--negatives needs sampled negatives*
--model ComplEx --lr-decay 0.5|--lr-decay needs --valid
--valid=false --max-valid 10|--max-valid needs --valid
--model ComplEx --until-plateau|a run without --valid needs*
--until-plateau --num-epochs 3|give either*
EOF
    kgtrain --check-options --preset fb15k-distmult -a 0.5 --loss_genre Hinge --margin 3
    kgtrain --check-options --model_name DistMult --test --eval_interval 100000 2>said
    grep -q 'warning: --eval-interval is ignored without --valid' said
}

@test "ranks whose parts share no link learn as well as one, for less traffic than fresh draws take" {
    gsynth triples -q --entities 4608 --relations 6 --triples 50000 | gpart -q -k 4 -o kg.parts
    gshow --json kg.parts | holds '.edge_cut == 0'
    train=(kgtrain -q kg.parts --model ComplEx --hidden-dim 32 --lr 0.2 -adv --batch-size 256 --neg-sample-size 32 --no-save-emb)
    "${train[@]}" --max-step 3000 --valid --log 1.jsonl
    ranks 4 "${train[@]}" --max-step 3000 --valid --log 4.jsonl
    holds 'map(.best_mrr // empty) | .[0] > 0.25 and (.[0] - .[1] | fabs < 0.02)' 1.jsonl 4.jsonl
    ranks 4 "${train[@]}" --max-step 3000 --negatives all --log all.jsonl
    holds 'map(.bytes_sent // empty | add) | .[1] > 2 * .[0]' 4.jsonl all.jsonl
}

@test "geval shows its progress through a long ranking, and ends it before the result" {
    gsynth triples -q --entities 8000 --triples 50000 -o large.shard
    kgtrain -q large.shard --hidden-dim 64 --max-step 0 -o model.shard
    script -qec 'geval model.shard large.shard --split train' /dev/null >screen
    grep -q 'queries/s, .* left' screen
    tail -1 screen | holds '.count == 45000'
}
