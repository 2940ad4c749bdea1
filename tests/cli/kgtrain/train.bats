#!/usr/bin/env bats
# kgtrain, on one rank and on several.

load ../../support/common

SMALL=(-q --model ComplEx --hidden_dim 16 --lr 0.2 -adv --batch_size 128 --neg_sample_size 16)
N3=(-q --preset complex-n3 -rc 0.05 --hidden-dim 8 --valid=false)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    gsynth triples --entities 400 --relations 6 --triples 6000 | gexport -o text
    gpack triples -q text -o kg.shard
    gpart -q kg.shard -k 3 -o kg.parts
    gpart -q kg.shard -k 2 --part-method random -o random.parts
}

setup() {
    enter_empty_folder
    ln -s "$BATS_FILE_TMPDIR"/* .
}

mrr() {
    geval "$@" | jq .mrr
}

# same_tables MODEL MODEL TOLERANCE
same_tables() {
    numpy 'import sys
a, b = (shards.read(path)[1] for path in sys.argv[1:3])
assert a.keys() == b.keys() and "entity" in a
for name in a.keys() - {"gs.checksums"}:
    assert np.allclose(a[name], b[name], 0, float(sys.argv[3])), name' "$@"
}

@test "on UMLS, the mean MRR and the loss of every model are DGL-KE's" {
    need_data kg/umls.tar.gz
    gpack triples -q "$DATA/kg/umls.tar.gz" -o umls.shard
    while read -r model dim gamma rate penalty mrr loss double; do
        for seed in 1 2 3; do
            kgtrain -q umls.shard --model_name "$model" --hidden_dim "$dim" -g "$gamma" --lr "$rate" \
                -rc "$penalty" -de="$double" -adv --batch_size 256 --neg_sample_size 32 --max_step 2000 \
                -log 100 --test --seed $seed --no_save_emb --log $seed.jsonl
        done
        echo "$model"
        holds "map(select(.step == 2000)) | (map(.mrr // 0) | add / 3 - $mrr | fabs < 0.02)
            and (map(.loss // 0) | add / 3 - $loss | fabs < 0.005)" [123].jsonl
    done <<EOF
TransE_l2 64 4 0.1 1e-7 0.650 0.575 false
TransE_l1 64 6 0.05 1e-7 0.752 0.575 false
DistMult 64 12 0.1 1e-5 0.705 0.562 false
ComplEx 64 12 0.1 1e-5 0.897 0.559 false
SimplE 64 12 0.1 1e-5 0.862 0.542 false
RotatE 32 6 0.05 1e-7 0.861 0.559 true
RESCAL 16 6 0.1 1e-5 0.894 0.583 false
TransR 16 6 0.05 1e-7 0.778 0.608 false
EOF
}

@test "on UMLS, ComplEx-N3 reaches its authors' MRR" {
    need_data kg/umls.tar.gz
    gpack triples -q "$DATA/kg/umls.tar.gz" -o umls.shard
    kgtrain -q umls.shard --preset complex-n3 -rc 0.005 --batch-size 256 --num-epochs 20 --valid=false |
        geval - umls.shard | holds '.mrr - 0.945 | fabs < 0.02'
}

@test "threads and ranks share out the same steps, and learn as well as one" {
    train=("${SMALL[@]}" --max_step 500 --num_proc 2 --log log.jsonl -o model.shard)
    kgtrain kg.shard "${train[@]}"
    one=$(mrr model.shard kg.shard)
    holds '. > 0.2' <<<"$one"
    while read -ra command; do
        "${command[@]}" "${train[@]}"
        holds '.[-1] | .steps == 1000 and .triples <= 128000 and .triples > 127990' log.jsonl
        geval model.shard kg.shard | holds ".mrr > 0.9 * $one"
    done <<EOF
kgtrain kg.shard --threads 3
kgtrain kg.shard --threads 3 --rel_part
ranks 2 kgtrain random.parts --threads 2 --rel-part
ranks 4 kgtrain kg.parts --negatives all
EOF
}

@test "local negatives stay on their rank, and others travel" {
    gsynth triples -q --entities 4000 --triples 20000 | gpart -q -k 3 -o large.parts
    for negatives in local all; do
        ranks 3 kgtrain large.parts "${SMALL[@]}" --max-step 100 --negatives $negatives --no-save-emb --log $negatives.jsonl
    done
    holds 'map(select(.event == "end") | .bytes_sent | add) | .[1] > 2 * .[0]' local.jsonl all.jsonl
}

@test "a rank with fewer triples than a batch, or none, sees each as often as the others" {
    # Entities 0 to 2 are one part; nothing leads to the next part, and the last is empty.
    gpack triples -q --entities text/entities.dict --train <(awk '$3 != 3' text/train.txt) \
        --test text/test.txt -o cut.shard
    awk '{ print $1 < 3 ? 1 : $1 == 3 ? 2 : 0 }' text/entities.dict >parts.txt
    gpart -q cut.shard -k 4 --assignment parts.txt -o skewed.parts
    train=("${SMALL[@]}" --num-epochs 24 --log log.jsonl)
    ranks 4 kgtrain skewed.parts "${train[@]}" --checkpoint four -o four.shard
    holds '.[0].triples[1] < 64 and .[0].triples[1] > 0 and .[0].triples[2:] == [0, 0] and .[0].entities[3] == 0
        and (.[-1].triples - 128 * .[-1].steps | fabs < 4)' log.jsonl
    kgtrain cut.shard "${train[@]}" --checkpoint one -o one.shard
    geval four.shard cut.shard | holds ".mrr > 0.9 * $(mrr one.shard cut.shard)"

    # Were the small part over-trained, its accumulators would be many times those of one rank.
    numpy 'from glob import glob
one, four = (shards.read(glob(path)[0])[1]["gs.adagrad.entity"][:3].sum()
             for path in ("one/*/part-00000.shard", "four/*/part-00001.shard"))
assert 0.5 < four / one < 2, four / one'

    ranks 4 kgtrain skewed.parts "${N3[@]}" --num-epochs 4 --test -o four.shard --log four.jsonl
    holds '.[-2].mrr > 0.1' four.jsonl
}

@test "a 1vsAll step on several ranks and threads is the step on one" {
    gsynth triples --entities 150 --relations 3 --triples 400 -o tiny.shard
    gpart -q tiny.shard -k 2 --part-method random -o tiny.parts
    for model in ComplEx TransR; do
        train=("${N3[@]}" --model "$model" --init-std 0.3 --optimizer row-adagrad --batch-size 1000 --max-step 3 -log 1)
        kgtrain tiny.shard "${train[@]}" -o one.shard --log one.jsonl
        ranks 3 kgtrain tiny.parts "${train[@]}" --threads 2 -o three.shard --log three.jsonl
        same_losses one.jsonl three.jsonl 1e-5
        same_tables one.shard three.shard 1e-5
    done
}

@test "the first weights and the model's bytes do not depend on ranks or parts" {
    kgtrain kg.shard -q --model TransR --hidden-dim 4 --max-step 0 -o one.shard
    ranks 4 kgtrain kg.parts -q --model TransR --hidden-dim 4 --max-step 0 -o four.shard
    cmp one.shard four.shard
    numpy 'tensors = shards.read("one.shard")[1]
assert 3.4 < tensors["entity"].max() <= 3.5 and 0.9 < -tensors["projection"].min() <= 1
assert tensors["gs.entity_names"].tobytes().split(b"\0")[:-1] == [b"%d" % i for i in range(400)]'
}

@test "a run in spells gives the bytes and the log of an unbroken one" {
    for recipe in "${SMALL[*]} --neg_deg_sample --entity-dropout 0.1" "${N3[*]}" \
        "${SMALL[*]} -adv=false --loss-genre SampledSoftmax --average"; do
        read -ra train <<<"$recipe --max-step 12 -log 5 --valid --eval-interval 3 --lr-decay 0.5 --lr 2"
        kgtrain kg.shard "${train[@]}" --log whole.jsonl -o whole.shard
        spells=1
        until kgtrain kg.shard "${train[@]}" --checkpoint ck --max-time 1e-9 --log spells.jsonl -o spells.shard 2>/dev/null; do
            [[ $? == 75 ]]
            ((spells++))
        done
        ((spells == 12))
        cmp whole.shard spells.shard
        diff <(substance whole.jsonl) <(substance spells.jsonl)
        rm -r ck
    done
}

@test "--average gives the running mean of the weights, on any ranks and from --init too" {
    # An epoch ends at step 22, but counts as 32 steps, so there is an update at every fourth too.
    train=("${N3[@]}" --batch-size 512 --threads 1)
    for steps in 16 20 22 24 26; do
        kgtrain kg.shard "${train[@]}" --max-step $steps -o $steps.shard
    done
    kgtrain kg.shard "${train[@]}" --max-step 26 --average -o mean.shard
    numpy 'for name, got in shards.read("mean.shard")[1].items():
    x = {t: shards.read(f"{t}.shard")[1][name] for t in (16, 20, 22, 24)}
    if name in ("entity", "relation"):
        mean = x[16]
        for s, t in (16, 20), (20, 22), (22, 24):
            mean = mean + 4 * (t - s) / t * (x[t] - mean)
        assert np.allclose(got, mean, 0, 1e-6) and not np.allclose(got, x[24], 0, 1e-2)'
    for steps in 3 19 26; do
        kgtrain kg.shard "${train[@]}" --max-step $steps --average --checkpoint longer -o longer.shard
    done
    cmp mean.shard longer.shard
    kgtrain kg.shard "${train[@]}" --max-step 26 --average --valid --eval-interval 1 --patience 0 \
        --log log.jsonl -o x
    holds 'map(select(.event == "eval").mrr) | unique | length == 26' log.jsonl

    ranks 3 kgtrain kg.parts "${train[@]}" --max-step 26 --average --checkpoint ck -o three.shard
    ranks 2 kgtrain random.parts "${train[@]}" --max-step 26 --checkpoint ck -o two.shard
    cmp two.shard three.shard
    kgtrain kg.shard "${train[@]}" --max-step 1 --init 26.shard -o plain.shard
    kgtrain kg.shard "${train[@]}" --max-step 1 --init 26.shard --average -o first.shard
    same_tables plain.shard first.shard 0
}

@test "bf16 rounds the products, and learns as float32 does" {
    for recipe in "${SMALL[*]}" "${N3[*]}"; do
        read -ra train <<<"$recipe --init-std 0.3 --max-step 30 --log-interval 30 --threads 1"
        for precision in float32 bf16; do
            kgtrain kg.shard "${train[@]}" --precision $precision --log $precision.jsonl --no-save-emb
        done
        holds 'map(select(.event == "step").loss) | .[0] / .[1] - 1 | fabs | . > 1e-8 and . < 2e-3' \
            float32.jsonl bf16.jsonl
    done
}

@test "a checkpoint continues on other ranks and another partition, and stands for a model" {
    train=("${SMALL[@]}" --model TransR --hidden-dim 6 --valid --eval-interval 20 --checkpoint ck)
    ranks 3 kgtrain kg.parts "${train[@]}" --max-step 60 --keep last -o last.shard
    cmp <(kgquery ck --head 7) <(kgquery last.shard --head 7)
    ranks 2 geval ck random.parts | cmp - <(geval last.shard kg.shard)
    gexport ck -o from-checkpoint
    gexport last.shard -o from-model
    diff -r from-checkpoint from-model

    # Whoever takes the checkpoint up has the same weights, best weights and accumulators.
    kgtrain kg.shard "${train[@]}" --max-step 60 -o best.shard
    ranks 4 kgtrain random.parts "${train[@]}" --max-step 60 -o again.shard
    cmp best.shard again.shard
    cp -r ck before
    ranks 2 kgtrain random.parts "${train[@]}" --max-step 61 --log log.jsonl -o on.shard
    holds '.[0].done == 60 and .[-1].steps == 61' log.jsonl
    numpy 'from glob import glob
def accumulators(folder):
    parts = [shards.read(f)[1] for f in sorted(glob(max(glob(f"{folder}/checkpoint-*")) + "/*"))]
    assert all(len(part["entity"]) < 400 for part in parts)
    ids, squares = (np.concatenate([p[n] for p in parts]) for n in ("gs.entity_ids", "gs.adagrad.entity"))
    return squares[np.argsort(ids)]
before, after = accumulators("before"), accumulators("ck")
assert (after >= before).all() and 0.1 < (after == before).mean() < 0.9'
    fails 1 "kgtrain: ck: was written with --gamma 12, not 3*" kgtrain kg.shard "${train[@]}" -g 3 -o x
}

@test "--init takes a model or checkpoint of the same entities" {
    ranks 3 kgtrain kg.parts "${SMALL[@]}" --max-step 30 --checkpoint ck -o first.shard
    kgtrain kg.shard "${SMALL[@]}" --max-step 0 --init ck -o a.shard
    ranks 2 kgtrain random.parts "${SMALL[@]}" --max-step 0 --init first.shard -o b.shard
    cmp a.shard b.shard
    same_tables a.shard first.shard 0
    fails 1 "kgtrain: first.shard: tensor 'entity' is F32 400x16 where F32 400x8 is needed" \
        kgtrain kg.shard "${SMALL[@]}" --hidden-dim 8 --init first.shard -o x
    kgtrain -q kg.shard --model RotatE -de --hidden-dim 4 --max-step 0 -o rotate.shard
    fails 1 "kgtrain: rotate.shard: RotatE's phases*give 12" \
        kgtrain kg.shard --model RotatE -de --hidden-dim 4 -g 6 --init rotate.shard -o x
}

@test "--init matches rows by name, and starts new ones afresh" {
    local train=(--model TransR --reciprocal --hidden-dim 4 --batch-size 32 --neg-sample-size 8 -q)
    ranks 2 kgtrain kg.parts "${train[@]}" --max-step 30 --checkpoint ck -o first.shard
    gone=$(head -1 text/train.txt | cut -f 1)
    tac text/train.txt | awk -v gone="$gone" '$1 != gone && $3 != gone; NR == 9 { print "new\tnovel\tnewer" }' >grown.tsv
    gpack triples -q --train grown.tsv | gpart -q --num-parts 2 -o grown.parts
    kgtrain grown.parts "${train[@]}" --max-step 0 -o fresh.shard
    kgtrain grown.parts "${train[@]}" --max-step 0 --init first.shard -o a.shard 2>said
    grep 'warning: first.shard: the data set lacks .* of its entities' said
    ranks 3 kgtrain grown.parts "${train[@]}" --max-step 0 --init ck -o b.shard
    cmp a.shard b.shard
    for model in first fresh a; do gexport --format npy "$model.shard" -o "$model"; done
    numpy 'import kge
def rows(model, table):
    file = "entities.tsv" if table == "entity" else "relations.tsv"
    names = [name for _, name in kge.table(f"{model}/{file}")]
    values = np.load(f"{model}/{table}.npy")
    return {name: values[i :: len(names)] for i, name in enumerate(names)}
for table, new in ("entity", 2), ("relation", 1), ("projection", 1):
    first, fresh, got = (rows(model, table) for model in ("first", "fresh", "a"))
    assert len(got.keys() - first.keys()) == new < len(got)
    assert all((row == (fresh | first)[name]).all() for name, row in got.items())'
    printf 'x\ty\tz\n' | gpack triples -q --train - -o other.shard
    fails 1 "kgtrain: first.shard: is for another data set: none of its entities*" \
        kgtrain other.shard "${train[@]}" --init first.shard -o x
}

@test "a run stops when patience runs out, and keeps and tests the best weights" {
    ranks 2 kgtrain kg.parts "${SMALL[@]}" --lr 1 --num-epochs 500 --valid --patience 2 --test --log log.jsonl -o model.shard
    # shellcheck disable=SC2016
    holds 'map(select(.split == "valid").mrr) as $mrrs | .[-1] | .stopped_early and .best_mrr == ($mrrs | max)
        and $mrrs[-3] == .best_mrr' log.jsonl
    holds ".[-1].best_mrr == $(mrr model.shard kg.shard --split valid) and .[-2].mrr == $(mrr model.shard kg.shard)" log.jsonl
}

@test "importances weigh the loss, and only on request" {
    gpack triples -q --train <(sed 's/$/\t2.5/' text/train.txt) --has_edge_importance -o heavy.shard
    kgtrain heavy.shard "${SMALL[@]}" --max-step 1 --has_edge_importance --no-save-emb --log heavy.jsonl
    kgtrain heavy.shard "${SMALL[@]}" --max-step 1 --no-save-emb --log plain.jsonl 2>warning
    grep -q 'has importances' warning
    holds 'map(.loss // empty) | .[0] / .[1] - 2.5 | fabs < 1e-5' heavy.jsonl plain.jsonl
    fails 1 "kgtrain: kg.shard: has no importances*" kgtrain kg.shard --has-edge-importance -o x
    fails 1 "kgtrain: heavy.shard: has no triples for --valid*" kgtrain heavy.shard --valid -o x
}

@test "divergence ends all ranks with one line, and leaves no model" {
    fails 1 "kgtrain: training has diverged by step *lower --lr" \
        ranks 2 kgtrain kg.parts "${SMALL[@]}" --loss_genre Hinge --lr 1e30 -o model.shard
    [[ ! -e model.shard ]]
}

@test "every preset resolves, and options override it" {
    presets=$({ kgtrain --preset none 2>&1 || (($? == 2)); } | grep -oE '[a-z0-9-]+(\|[a-z0-9-]+)+' | tr '|' ' ')
    for preset in $presets; do
        kgtrain -q kg.shard --preset "$preset" --hidden-dim 4 --max-step 2 | gshow --json |
            holds '.options | .hidden_dim == 4 and .max_step == 2 and .lr > 0'
    done
    kgtrain -q kg.shard --preset complex-n3 --max-step 0 | gshow --json |
        holds '.options | .hidden_dim == 200 and .reciprocal and .one_vs_all and .regularizer == "n3"'
    kgtrain -q kg.shard --model TransE --batch_size 1000 --max_step 0 | gshow --json |
        holds '.options | .model_name == "TransE_l2" and .batch_size == 1024'
}

@test "options that do not fit together are refused before any data is read" {
    while IFS='|' read -r options message; do
        # shellcheck disable=SC2086
        fails 2 "kgtrain: $message" kgtrain --check-options $options
    done <<'EOF'
--model RotatE|RotatE needs -de*
--model DistMult -dr|DistMult takes -de and -dr only together*
--model ComplEx --hidden_dim 5|* needs a --hidden-dim that is a multiple of 2
--batch_size 100|--batch-size must be at least --neg-sample-size
-pw|--pairwise needs*
--model TransE_l1 --precision bf16|--precision bf16 needs a model that scores by dot products, not TransE_l1
--1vsall --loss-genre Hinge|--one-vs-all needs*
--max-step 5 --num-epochs 5|give either*
--model TransE --patience 3|--patience needs --valid
--neg_deg_sample_eval|*needs --no-eval-filter*
--dataset FB15k|*gpack triples*
EOF
    kgtrain --check-options --gpu -1 --num_thread 1 --batch_size_eval 16 --async_update 2>warnings
    [[ $(grep -c 'is ignored' warnings) == 3 ]]
}

@test "each of four ranks holds little more than a quarter of the entities" {
    gsynth triples --entities 100000 --triples 100000 --split-ratio 1,0,0 | gpart -q --part-method random -o big.parts
    for dim in 4 512; do
        ranks 4 kgtrain -q big.parts --hidden-dim $dim --max-step 4 --batch-size 256 --log $dim.jsonl -o /dev/null
    done
    # The tables differ by 203 MB.
    holds 'map(select(.event == "end").peak_rss_bytes) | transpose | map(.[1] - .[0])
        | length == 4 and all(. > 0.2 * 203e6 and . < 0.4 * 203e6)' 4.jsonl 512.jsonl
}

@test "gsubmit packs, partitions, trains and evaluates as the tools do by hand" {
    gsubmit kge --run-dir run --local -q --ranks 2 text -- "${SMALL[@]}" --max_step 100
    gpack triples -q text | gpart -q --num-parts 2 -o two.parts
    ranks 2 kgtrain two.parts "${SMALL[@]}" --max_step 100 -o model.shard
    cmp model.shard run/model.shard
    geval model.shard kg.shard | cmp - run/metrics.json
    fails 2 "*RotatE needs -de*" gsubmit kge --run-dir other --local text -- --model RotatE
}

@test "the triples, model and checkpoint of format version 1 open whole" {
    old=$TOP/tests/fixtures/v1
    for set in triples.parts kge-model.shard kge-checkpoint; do gshow -q --check "$old/$set" >/dev/null; done
    gpart -q -k 1 "$old/triples.parts" | gshow --json | holds '.data_id == "a8e83d74bcd31af0" and .weighted'
    geval "$old/kge-model.shard" "$old/triples.parts" | holds '.mr == 8.25'
    [[ $(kgquery "$old/kge-checkpoint" --similar e3 -k 1 | tail -1) == e3?e3?* ]]

    # The checkpoint is from two ranks at the end of the run that made the model.
    cp -r "$old/kge-checkpoint" ck
    train=(-q "$old/triples.parts" --model TransR --hidden-dim 3 --reciprocal --has-edge-importance
        --batch-size 8 --neg-sample-size 4 --lr 0.1 --valid --eval-interval 10 --checkpoint ck)
    kgtrain "${train[@]}" --max-step 40 -o model.shard
    same_tables model.shard "$old/kge-model.shard" 0
    kgtrain "${train[@]}" --max-step 50 --log log.jsonl -o model.shard
    holds '.[0].done == 40 and .[-1].steps == 50' log.jsonl
}
