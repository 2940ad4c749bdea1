#!/usr/bin/env bats
# Ways in which a link could give itself away, or a score be flattered, with no error to show it.

load ../../support/common

# batches CODE: run the code on each batch of batches.shard. It sees `links`, `negatives` and
# `valid`; `edges`, the set of (source, target) that were drawn; and the whole `graph`, from g.shard.
batches() {
    rm -rf drawn
    gexport batches.shard -o drawn
    numpy "import collections, glob, json
meta, graph = shards.read('g.shard')
steps = sorted(glob.glob('drawn/*.links.npy'))
assert steps
for step in (path.removesuffix('links.npy') for path in steps):
    links, negatives, valid = (np.load(f'{step}{name}.npy') for name in ('links', 'negatives', 'valid'))
    edges = set()
    for path in glob.glob(f'{step}sources.*.npy'):
        relation = path.split('.')[3].split(':')
        ends = [f'nodes.{t}' for t in relation[::2]] if len(relation) == 3 else ['nodes'] * 2
        sources, targets = (np.load(f'{step}{name}.npy') for name in ends)
        degrees = np.diff(np.load(path.replace('sources', 'offsets')))
        edges |= set(zip(sources[np.load(path)].tolist(), np.repeat(targets[:len(degrees)], degrees).tolist()))
    $1"
}

@test "held-out links carry no message and change no weight" {
    seq 400 | awk '{ print $1 % 41 "," $1 * 7 % 53 }' >train.csv
    for run in 'a 3' 'b 11'; do
        read -r name step <<<"$run"
        # None is a training link, as its ends differ by more than 53.
        gpack graph -q --edges train.csv --nodes <(seq 0 119) --link-split _E \
            --valid <(seq 9 | awk -v k="$step" '{ print $1 "," 60 + ($1 * k) % 30 }') \
            --test <(seq 20 | awk -v k="$step" '{ print $1 "," 90 + ($1 * k) % 30 }') -o "$name.shard"
    done
    for options in '' '--arch gcn' '--aug mh'; do
        for name in a b; do
            # shellcheck disable=SC2086  # several words
            gtrain -q $name.shard $options --num-epochs 3 --batch-size 100 --num-hidden 8 --keep last -o $name.model 2>/dev/null
        done
        same_weights a.model b.model
    done
}

@test "a step's links, their reverses and their repeats are in none of its blocks" {
    seq 900 | awk 'BEGIN { print "user,item,time" } { print $1 % 23 "," $1 * $1 % 29 "," $1 }' >events.csv
    for relation in user:takes:item _N:takes:_N; do
        gpack graph -q --edges $relation=events.csv --edge-columns 1,2 --time-column time --link-split takes --split-by random -o g.shard
        gpart -q -k 3 g.shard -o parts
        for graph in g.shard parts; do
            gsample $graph -q --temporal=false --batch-size 40 --num-epochs 1 --fan-out -1,-1 -o batches.shard
            batches 'own = set(map(tuple, links.tolist()))
    assert len(edges) > 100 and not edges & (own | {pair[::-1] for pair in own})'
        done
    done
}

@test "negatives have the destination's type, and only training links are left out of them" {
    printf '%s\n' user,item {a,b,c,d}','{w,x,y,z} >all.csv
    for sampler in uniform joint; do
        gpack graph -q --edges user:takes:item=all.csv --link-split takes --split-ratio 1,0,0 -o g.shard
        gsample -q g.shard --negative-sampler $sampler --num-negative-edges 20 --num-epochs 2 -o batches.shard
        batches 'assert negatives.max() < 4 and not valid.any()'

        # Leaving a held-out link out would tell the model of it. The items come first: a is 4 and w is 0.
        gpack graph -q --edges user:takes:item=all.csv --link-split takes --test <(printf 'user,item\na,w\n') -o g.shard 2>/dev/null
        gsample -q g.shard --negative-sampler $sampler --num-negative-edges 40 --num-epochs 2 -o batches.shard
        batches 'assert valid.any() and (valid == (links[:, :1] == 4) & (negatives == 0)).all()'
    done
}

@test "no edge that is drawn is as late as its batch, though times differ by a second" {
    # Each pair occurs once, three share a second, and float32 could not tell any of the times apart.
    seq 0 359 | awk 'BEGIN { print "user,item,time" } { print $1 % 19 "," $1 % 23 "," 1700000000 + int($1 / 3) }' >events.csv
    gpack graph -q --edges user:takes:item=events.csv --edges item:like:item=<(head -n 20 events.csv | sed '1s/user,item/from,to/; s/,1700.*/,1700000050/') \
        --time-column time --link-split takes -o g.shard
    gpart -q -k 3 g.shard -o parts
    for graph in g.shard parts; do
        gsample $graph -q --temporal --batch-size 20 --num-epochs 1 --fan-out -1,-1,-1 -o batches.shard
        batches 'times = dict(zip(zip(*(ends.tolist() for ends in shards.edges(graph))), graph["edge_times"]))
    first = min(times[tuple(link)] for link in links.tolist())
    assert all(times[edge] < first for edge in edges) and (edges or first < 1700000020)'
    done
}

@test "a model that scores all pairs alike ranks every link last" {
    gsynth graph --nodes 200 --node-types 2 --link-split -o g.shard
    gtrain -q g.shard --num-epochs 1 --num-layers 1 --fan-out 2 --num-hidden 4 --popularity 0 -o model.shard 2>/dev/null
    numpy 'for name in shards.read("model.shard")[1]:
    if not name.startswith("gs."):
        zeroed = shards.tamper("model.shard", name, slice(None), 0)
        open("model.shard", "wb").write(zeroed)'
    last=$(numpy 'graph = shards.read("g.shard")[1]
pairs = {*zip(*shards.edges(graph)), *map(tuple, graph["valid_links"]), *map(tuple, graph["test_links"])}
print(np.mean([1 + sum((u, v) not in pairs for v in range(100, 200)) for u, _ in graph["test_links"]]))')
    geval model.shard g.shard | holds "(.mr - $last | fabs) < 1e-9 and .hits20 == 0"
    geval model.shard g.shard --ties optimistic | holds '.mrr == 1'
}

@test "equal ids of two types stay apart, whatever they are called" {
    seq 300 | awk 'BEGIN { print "user,item" } { print 100 + $1 % 17 "," 100 + $1 * $1 % 19 }' >bare.csv
    sed -E '2,$s/(.*),(.*)/u\1,i\2/' bare.csv >prefixed.csv
    for ids in bare prefixed; do
        gpack graph -q --edges user:takes:item=$ids.csv --link-split takes | gtrain -q --num-epochs 2 --num-hidden 4 -o $ids.model 2>/dev/null
    done
    same_weights bare.model prefixed.model
    gexport prefixed.model -o out
    numpy 'assert np.load("out/user.node_names.npy").tolist() == [f"u{100 + i}" for i in range(17)]
assert np.load("out/embed.embeds.user.weight.npy").shape == (17, 4)'
}

@test "the log and geval rank against the same negatives, and say which" {
    seq 300 | awk '{ print $1 % 37 "," $1 * $1 % 41 }' >edges.csv
    seq 30 | awk '{ print $1 "," $1 * 5 % 37 }' >negatives.csv
    gpack graph -q edges.csv --link-split _E -o all.shard
    gpack graph -q edges.csv --link-split _E --valid-negatives negatives.csv --test-negatives negatives.csv -o fixed.shard
    for negatives in all fixed; do
        gtrain -q $negatives.shard --num-epochs 2 --num-hidden 4 --log $negatives.log -o model.shard 2>/dev/null
        holds "last | .negatives == \"$negatives\"" $negatives.log
        geval model.shard $negatives.shard |
            holds ".negatives == \"$negatives\" and .mrr == $(jq 'select(.event == "end").test_mrr_at_best' $negatives.log)"
    done
}

@test "links that were split afresh get no score, but recommendations" {
    seq 300 | awk 'BEGIN { print "user,item" } { print "u" $1 % 37 ",i" $1 * $1 % 41 }' >old.csv
    { cat old.csv; echo u0,i1; } >grown.csv
    pack() { gpack graph -q --link-split takes --edges "user:takes:item=$1" "${@:2}"; }
    pack old.csv | gpart -q -k 2 | gtrain -q --num-epochs 1 --num-hidden 4 --checkpoint ck -o model.shard 2>/dev/null
    geval model.shard <(pack old.csv) | holds '.count > 20'
    pack old.csv --seed 2 -o seeded.shard
    pack grown.csv | gpart -q -k 2 -o grown.parts
    fails 1 '*seeded.shard: gpack drew its split at random*--test' geval model.shard seeded.shard
    fails 1 '*the valid set may hold training data*' geval ck grown.parts --split valid --top-k 2
    ranks 2 geval model.shard grown.parts --top-k 2 --predictions top.tsv 2>said | holds '. == {split: "test", count: 0}'
    [[ -s top.tsv && $(grep -c 'gets no score' said) == 1 ]]
    fails 1 '*model.shard: was trained on another split*' ranks 2 gtrain grown.parts --num-hidden 4 --init model.shard -o x
    geval model.shard <(pack grown.csv --test <(printf 'user,item\nu0,i1\n') 2>/dev/null) | holds '.count == 1 and .mrr > 0'
}

@test "nodes and samples that were split afresh get no score, whatever the model was trained on" {
    seq 60 | awk '{ print "n" $1 ",n" $1 % 60 + 1 }' >edges.csv
    seq 60 | awk 'BEGIN { print "id,x,label" } { print "n" $1 "," $1 * 7 % 61 / 10 "," $1 % 2 }' >old.csv
    sed '2s/,0.7,/,0.9,/' old.csv >edited.csv
    sed 's/^n.*\(.\),\(.*,\)/c\1,\2/' old.csv >sites.csv
    plain() { gpack graph -q --edges edges.csv --features "$@"; }
    typed() { gpack graph -q --edges a:to:a=edges.csv --edges a:of:b=edges.csv --nodes "a=$1" "${@:2}"; }
    for pack in typed plain; do
        $pack old.csv | gtrain -q --num-epochs 1 -o model.shard 2>/dev/null
        geval model.shard <($pack edited.csv) | holds '.count == 12'
        fails 1 '*may hold training data*' geval model.shard <($pack old.csv --seed 2)
    done
    plain old.csv --stratify -o other.shard
    geval model.shard other.shard --predictions table.tsv 2>/dev/null | holds '.count == 0'
    [ "$(wc -l <table.tsv)" = 61 ]
    geval model.shard <(plain old.csv --split-ratio 0,0,1) | holds '.count == 60'
    geval model.shard <(plain old.csv --test <(printf 'n1\nn2\n')) | holds '.count == 2'
    gtrain -q other.shard --init model.shard --num-epochs 1 -o tuned.shard 2>said
    grep 'trained on another split' said
    plain old.csv --train <(seq -f n%g 30) | gtrain -q --num-epochs 1 -o given.shard 2>/dev/null
    fails 1 '*may hold training data*' geval given.shard other.shard

    clients() { gpack clients -q "$1" --client-column id --split-ratio "${2:-0.6,0.2,0.2}"; }
    clients sites.csv | fedround -q --rounds 1 -o model.shard 2>/dev/null
    geval model.shard <(clients sites.csv) | holds '.count > 0'
    clients <(sed 2d sites.csv) >other.shard
    fails 1 '*may hold training data*' geval model.shard other.shard
    geval model.shard other.shard --predictions table.tsv 2>/dev/null | holds '.count == 0'
    geval model.shard <(clients sites.csv 0,0,1) | holds '.count == 60'
    fedround -q other.shard --init model.shard --rounds 1 -o tuned.shard 2>said
    grep 'trained on another split' said
}

@test "triples that were split afresh get no score, and train no model further" {
    seq 600 | awk '{ print "e" $1 % 37 "\tr" $1 % 3 "\te" $1 * $1 % 41 }' >old.tsv
    printf 'e1\tr0\te36\n' | tee new.tsv | cat - old.tsv >grown.tsv
    train=(-q --model DistMult --hidden-dim 4 --max-step 2)
    gpack triples -q old.tsv -o old.shard
    gpart -q -k 2 old.shard | kgtrain "${train[@]}" --checkpoint ck -o model.shard
    geval model.shard <(gpack triples -q old.tsv) | holds '.count > 20'
    kgtrain old.shard "${train[@]}" --init model.shard -o tuned.shard
    gpack triples -q old.tsv --seed 2 -o seeded.shard
    gpack triples -q grown.tsv | gpart -q -k 2 -o grown.parts
    fails 1 '*seeded.shard: gpack drew its split at random*--test' geval model.shard seeded.shard
    fails 1 '*the valid set may hold training data*' ranks 2 geval ck grown.parts --split valid --predictions ranks.tsv
    geval model.shard seeded.shard --split train | holds '.count > 400'
    fails 1 '*model.shard: was trained on another split*' ranks 2 kgtrain grown.parts "${train[@]}" --init model.shard -o x
    gpack triples -q grown.tsv --split-ratio 1,0,0 | kgtrain "${train[@]}" --init model.shard -o tuned.shard

    gexport -q old.shard -o sets
    cat new.tsv >>sets/train.txt
    gpack triples -q --train sets/train.txt --valid sets/valid.txt --test sets/test.txt -o named.shard
    kgtrain named.shard "${train[@]}" --init model.shard -o tuned.shard
    geval tuned.shard named.shard | holds '.count > 20'
}
