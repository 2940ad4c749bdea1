#!/usr/bin/env bats
# The scripts that reproduce the papers. Slurm and the data's hosts are stand-ins.

load ../support/common

only=()

# A folder `data` with a made-up graph in the place of Cora.
own_cora() {
    mkdir -p data
    gsynth graph -q --nodes 300 --features 8 "$@" | gexport -q -o data/cora
}

# row CELL: its line of the table in $output, with single blanks.
row() {
    awk -v cell="$1" '$1 == cell { $1 = $1; print }' <<<"$output"
}

# quickly SCRIPT DATA CELL...: the quick form finishes just these, and says what they are worth.
quickly() {
    run -0 --separate-stderr "$1" "$2" --local --quick "${only[@]}"
    [[ ${lines[0]} == 'QUICK RUN: '*'not comparable'* ]]
    diff <(awk '$2 ~ /^[0-9.]+$/ && $3 == 1 && /quick: not comparable$/ { print $1 }' <<<"$output") \
        <(printf '%s\n' "${@:3}")
}

@test "the quick form of graphshard-mhaug runs on the real graphs" {
    need_data graphs/cora
    quickly graphshard-mhaug "$DATA" cora-gcn-vanilla cora-sage-mh cora-gat-dropedge citeseer-gcn-mh
    [[ $(row photo-gcn-mh) == 'photo-gcn-mh - 0 90.9 not run: no data' ]]
}

@test "the quick form of graphshard-dglke runs on the real triples, whose checksums it has" {
    need_data kg/wn18.zip
    quickly graphshard-dglke "$DATA" umls-complex wn18-distmult wn18rr-n3
    mkdir data
    cp "$DATA/kg/wn18.zip" data
    graphshard-dglke data --download --mirror "file://$DATA/kg" --only 'umls-*,wn18*,fb15k237-*'
    diff <(ls data/kg) <(printf '%s\n' FB15k-237.tar.gz WN18RR.tar.gz umls.tar.gz | sort)
}

@test "the quick form of graphshard-flute runs on the real clients" {
    need_data federated
    need_hdf5
    [[ -d /usr/share/datasets/fashion-mnist ]] || skip "needs Debian's dataset-fashion-mnist"
    quickly graphshard-flute "$DATA" fashion-lr-sigmoid writers-cnn roles-lstm
}

@test "every cell has options that its trainer takes, and the figure that its page gives" {
    for pair in mhaug:gtrain dglke:kgtrain flute:fedround; do
        "graphshard-${pair%:*}" --list >cells
        (($(wc -l <cells) >= 8 && $(cut -f 1 cells | sort -u | wc -l) == $(wc -l <cells)))
        while read -ra options; do "${pair#*:}" --check-options "${options[@]}"; done < <(cut -f 5 cells | sort -u)
        while read -r figure; do
            echo "$pair $figure"
            grep -qE "	$figure(	| \\\\|$)" "$TOP/man/graphshard-${pair%:*}.1"
        done < <(grep -v ^fb15k- cells | cut -f 4 | grep -vx -- -) # pages give the cells that were run
    done
}

@test "a cell's row has the mean and deviation of its runs, and running it again only adds to them" {
    own_cora
    line=(graphshard-mhaug data --local --run-dir 'my runs' --only cora-distdgl)
    "${line[@]}" --seeds 1
    before=$(stat -c %y 'my runs/cora-distdgl/seed-1/model.shard')
    mv data moved
    line[1]=moved
    run -0 "${line[@]}" --seeds 1-2
    [[ $(stat -c %y 'my runs/cora-distdgl/seed-1/model.shard') == "$before" ]]

    gpack graph -q moved/cora --normalize-rows -o g.shard
    read -r mean deviation < <(for seed in 1 2; do
        gtrain -q g.shard --num-hidden 16 --lr 0.003 --decay 0.0005 --batch-size 800 --num-epochs 150 --keep last --seed $seed | geval - g.shard
    done | jq -rs 'map(100 * .accuracy) | "\(add / 2) \((.[0] - .[1] | fabs) / (2 | sqrt))"')
    expected=$(LC_ALL=C printf 'cora-distdgl %.1f +- %.1f 2 74.4' "$mean" "$deviation")
    [[ $(row cora-distdgl) == "$expected not comparable: other data, with 30 to train on and not 140" ]]
    run -0 graphshard-mhaug --status --run-dir 'my runs' --only 'cora-dist*'
    [[ $(row cora-distdgl) == "$expected "* && $(row cora-distmhaug) == 'cora-distmhaug - 0 77.2 not run' ]]

    rm -r moved
    own_cora --train 140
    run -0 graphshard-mhaug data "${line[@]:2}" --seeds 1
    [[ $(row cora-distdgl) == *' 1 74.4' && -d 'my runs/cora-distdgl/seed-1/superseded' ]]
}

@test "a cell that fails spares the others, and is marked" {
    mkdir -p data/umls data/wn18
    gsynth triples -q --entities 200 | gexport -q -o data/wn18
    printf 'a\tlikes\tb\nb\tlikes\tc\n' >data/umls/train.txt # and nothing to test on
    run -1 --separate-stderr graphshard-dglke data --local --quick --only umls-complex --only wn18-complex
    [[ $(row umls-complex) == 'umls-complex - 0/1 0.897 failed' ]]
    [[ $(row wn18-complex) == 'wn18-complex 0.'*' 1 0.932 quick: not comparable' ]]
}

@test "TERM makes the run in hand save, and starts no other" {
    mkdir data
    gsynth triples -q --entities 500 | gexport -q -o data/wn18
    graphshard-dglke data -q --local --only 'wn18-transe-*' >table 3>&- &
    for ((tries = 0; tries < 1200; tries++)); do
        [[ ! -s dglke.runs/wn18-transe-l1/seed-1/log.jsonl ]] || break
        sleep 0.05
    done
    kill -TERM $!
    wait $! || code=$?
    output=$(<table)
    [[ $code == 75 && $(row wn18-transe-l1) == *' 0/1 0.764 stopped;'* && $(row wn18-transe-l2) == *'not run' ]]
    gshow --check dglke.runs/wn18-transe-l1/seed-1/checkpoints/checkpoint-*
}

@test "under Slurm, a cell is queued once, and a refusal ends the script" {
    own_cora
    mkdir slurm
    cat >slurm/sbatch <<-'END'
		#!/bin/sh
		test ! -e closed || { echo 'no such partition' && exit 1; }
		test "$1" = --test-only || { echo "$*" >>queued && wc -l <queued; }
	END
    printf '#!/bin/sh\necho 1_1 PENDING Priority\n' >slurm/squeue
    printf '#!/bin/sh\necho; echo ClusterName = test\n' >slurm/scontrol
    chmod +x slurm/*
    PATH=$PWD/slurm:$PATH
    for _ in 1 2; do
        run -0 graphshard-mhaug data --only cora-gat-mh --threads 4 --sbatch '--time 30'
        [[ $(row cora-gat-mh) == 'cora-gat-mh - 0/5 85.0 queued or running;'* && $(wc -l <queued) == 2 ]]
    done
    [[ $(head -1 queued) == *'--cpus-per-task=4 --time 30 --array=1-5 '*' gtrain '*' --arch gat '*' --aug mh' ]]
    touch closed
    fails 1 'gsubmit: Slurm would not take*no such partition' graphshard-mhaug data -q --only 'cora-gcn-*'
}

@test "FLUTE's archives are fetched, unpacked and trained on" {
    mkdir -p mirror MNIST/{train,test}
    numpy "import h5py, json
r = np.random.default_rng(1)
for split in 'train', 'test':
    with h5py.File(f'shakespeare_{split}.h5', 'w') as f:
        for u in 'abc':
            f[f'examples/{u}/snippets'] = ['to be, or not']
    users = {u: {'x': r.random((4, 784)).tolist(), 'y': [0.0, 1.0, 5.0, 9.0]} for u in 'abc'}
    json.dump({'users': list(users), 'num_samples': [4] * 3, 'user_data': users}, open(f'MNIST/{split}/all.json', 'w'))"
    tar -cjf mirror/shakespeare.tar.bz2 shakespeare_*.h5
    zip -qr mirror/MNIST.zip MNIST
    echo 'not found' >mirror/fed_emnist.tar.bz2
    run -1 graphshard-flute data --download --mirror "file://$PWD/mirror" --only '*-cnn,*-resnet,shake*,mnist-lr'
    [[ $output == *'writers: is not published in this form'* && $output == *'MNIST.zip: no checksum is known'* ]]
    [[ $output == *'fed_emnist.tar.bz2: cannot unpack: '* && $output == *'fed_cifar100.tar.bz2: curl: '* ]]
    (cd data/federated && only_files MNIST.zip fed_emnist.tar.bz2 shakespeare.tar.bz2 shakespeare)
    only=(--only 'mnist-lr,shakespeare-lstm')
    quickly graphshard-flute data mnist-lr shakespeare-lstm
}

@test "a file with the wrong checksum is not kept, and one that was there is not replaced" {
    mkdir mirror
    echo other >mirror/umls.tar.gz
    line=(graphshard-dglke data -q --download --mirror "file://$PWD/mirror" --only umls-complex)
    fails 1 '*: file://*/umls.tar.gz: its SHA-256 is *, not 26223aa9*' "${line[@]}"
    [[ -z $(find data -type f) ]]
    echo mine >data/umls.tar.gz
    fails 1 '*/data/umls.tar.gz: its SHA-256 is not 26223aa9*' "${line[@]}"
    [[ $(<data/umls.tar.gz) == mine ]]
}

@test "Planetoid's files go to the converter, and the cells find what it makes" {
    mkdir mirror
    touch mirror/ind.cora.{x,tx,allx,y,ty,ally,graph,test.index}
    line=(graphshard-mhaug data -q --download --mirror "file://$PWD/mirror" --only 'cora-*')
    PYTHON=false fails 1 '*cora: converting it needs torch_geometric*' "${line[@]}"
    diff -r mirror data/graphs/planetoid/cora/raw

    gsynth graph -q --nodes 300 | gexport -q -o arrays
    zip -qj arrays.npz arrays/*
    cat >python <<-'END'
		#!/bin/sh
		test "$1" = -c || { test -f "$1" && test -f "${4#root=}/${5#name=}/raw/ind.cora.x" && cp arrays.npz "$7"; }
	END
    chmod +x python
    PYTHON=./python "${line[@]}"
    only=(--only cora-gcn-mh)
    quickly graphshard-mhaug data cora-gcn-mh
}

@test "bad usage and missing data are named, and nothing is made" {
    mkdir empty
    fails 2 '*DATA is missing*' graphshard-mhaug --local
    fails 2 "*no cell is called 'cora'*" graphshard-mhaug empty --only cora-gcn-mh,cora
    fails 2 '*--only needs a value' graphshard-mhaug empty --only
    fails 2 '*give either --list or --download' graphshard-mhaug empty --list --download
    fails 2 '*--mirror goes with --download' graphshard-mhaug empty --local --mirror file:///none
    fails 1 '*none: no such folder*' graphshard-dglke none --local
    fails 1 '*dglke.runs: no such folder*' graphshard-dglke --status
    fails 1 '*empty: has the data of none of these cells*' graphshard-dglke empty -q --local
    only_files empty
    own_cora
    fails 2 'gsubmit: --seeds takes *' graphshard-mhaug data -q --local --seeds many
}
