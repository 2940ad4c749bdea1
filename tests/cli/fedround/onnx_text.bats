#!/usr/bin/env bats
# ONNX graphs that read ids: padding, the next token, and masked language models.

load ../../support/common
load ../../support/fed
load ../../support/onnx

setup() {
    enter_empty_folder
    need_onnx
}

@test "sequences are padded to the batch's longest, or padded and cut to the graph's length" {
    users "{'u': {'x': [[3, 4], [5, 2, 6, 7], [2]], 'y': [0, 1, 0]}}" --pad-id 1
    onnx 'nodes = [node("Gather", "table x", "e"), node("ReduceSum", "e axes", "y", keepdims=0)]
weights = {"table": np.stack([2.0 ** np.arange(8), np.zeros(8)], 1).astype("float32"), "axes": np.array([1])}
for name, length in ("open", "T"), ("three", 3):
    save(name + ".onnx", nodes, weights, [length], "int64")'
    for want in 'open 28, 228, 10' 'three 26, 100, 8'; do
        fedround -q data.shard --arch "${want%% *}.onnx" --rounds 0 -o model.shard
        logits model.shard
        numpy "assert np.load('table.npy')[:, 0].tolist() == [${want#* }]"
    done
}

@test "an id beyond an embedding is refused, column by column" {
    onnx 'nodes = [node("Split", "x", "u i", axis=1), node("Gather", "users u", "a"), node("Gather", "items i", "b")]
nodes += node("Add", "a b", "c"), node("Flatten", "c", "y")
save("net.onnx", nodes, {"users": normal(9, 2), "items": normal(4, 2)}, [2], "int64")
save("text.onnx", [node("Gather", "words x", "y")], {"words": normal(5, 9)}, ["T"], "int64")'
    users "{'u': {'x': [[8, 3], [0, 1]], 'y': [0, 1]}}"
    fedround -q data.shard --arch net.onnx --rounds 1 -o model.shard
    users "{'u': {'x': [[8, 3], [0, 4]], 'y': [0, 1]}}"
    fails 1 "fedround: *the id 4*'items' has 4 rows*" fedround -q data.shard --arch net.onnx --rounds 1 -o other.shard
    fails 1 "geval: *the id 4*'items' has 4 rows*" geval model.shard data.shard
    onnx 'nodes = [node("Cast", "x", "b", to=9), node("Cast", "b", "i", to=7), node("Gather", "kinds i", "y")]
save("flags.onnx", nodes, {"kinds": normal(2, 3)}, ["T"], "int64")'
    users "{'u': {'x': [[1, 2, 5]], 'y': [[1, 2, 1]]}}"
    fails 1 "fedround: *the id 5*'words' has 5 rows*" fedround -q data.shard --arch text.onnx --rounds 1 -o other.shard
    fedround -q data.shard --arch flags.onnx --rounds 1 -o other.shard
}

@test "unlabelled ids are predicted from those before them, by a graph that cannot see them" {
    users "{f'u{u}': [[(u + s + 2 * t) % 6 + 1 for t in range(3 + s)] for s in range(5)] for u in range(4)}"
    onnx 'weights = {"table": normal(7, 7), "axes": np.array([1])}
save("bigram.onnx", [node("Gather", "table x", "y")], weights, ["T"], "int64")
save("moved.onnx", [node("Gather", "table x", "e"), node("Transpose", "e", "y", perm=[0, 2, 1])], weights, ["T"], "int64")
save("peeks.onnx", [node("Gather", "table x", "e"), node("ReduceSum", "e axes", "s"), node("Add", "e s", "y")], weights, ["T"], "int64")'
    fedround -q data.shard --arch bigram.onnx --rounds 20 --client-lr 3 -o model.shard
    geval model.shard data.shard | holds '.count == 80 and .accuracy == 1'
    fedround -q data.shard --arch moved.onnx --rounds 20 --client-lr 3 -o other.shard
    same_weights model.shard other.shard
    fails 2 'fedround: peeks.onnx: *later tokens*--mask-id*' fedround -q data.shard --arch peeks.onnx -o other.shard
}

@test "a step on few scored tokens and few rows of an embedding is that of the whole gradient" {
    users "{'u': {'x': random.integers(1, 30, (3, 13)), 'y': random.integers(1, 5, (3, 13)) * (random.random((3, 13)) < 0.3)}}"
    onnx 'nodes = [node("Gather", "table x", "e"), node("MatMul", "e w", "p"), node("Add", "p b", "y")]
save("net.onnx", nodes, {"table": normal(200, 6), "w": normal(6, 5), "b": normal(5)}, ["T"], "int64")'
    fedround -q data.shard --arch net.onnx --rounds 0 -o start.shard
    fedround -q data.shard --arch net.onnx --rounds 1 --client-lr 0.5 --max-grad-norm 0.1 --keep last -o model.shard
    reference "data = json.load(open('data.json'))['user_data']['u']
x, y = np.ravel(data['x']), np.ravel(data['y'])
x, y, start, end = x[y > 0], y[y > 0], weights('start.shard'), weights('model.shard')
table, w, b = (start[name] for name in ('table', 'w', 'b'))
dy = (softmax((w.T, b), table[x]) - np.eye(5)[y]) / len(y)
gradients = np.eye(200)[x].T @ dy @ w.T, table[x].T @ dy, dy.sum(0)
for name, g in zip(('table', 'w', 'b'), clipped(gradients, 0.1)):
    assert abs(start[name] - 0.5 * g - end[name]).max() < 1e-6"
}

# Each sequence repeats one id between marks. The graph's logits are one-hot codes of what it is shown.
masked_data() {
    users "{f'u{u}': [[0] + [4 + (u + s) % 8] * (40 + s) + [2] for s in range(20)] for u in range(6)}" \
        --pad-id 1 --mask-id 3 --special-ids 0,2
    onnx 'save("shows.onnx", [node("Gather", "table x", "y")], {"table": np.eye(12, dtype="float32")}, ["T"], "int64")
nodes = [node("Gather", "table x", "e"), node("ReduceMean", "e", "m", axes=[1]), node("Gather", "own x", "o"), node("Add", "m o", "y")]
save("net.onnx", nodes, {"table": normal(12, 12), "own": normal(12, 12)}, ["T"], "int64")'
}

@test "masking chooses its share of the tokens but no mark, and hides, replaces and keeps them 8:1:1" {
    masked_data
    fedround -q data.shard --arch shows.onnx --mlm-probability 0.4 --rounds 0 -o model.shard
    logits model.shard
    numpy "rows = np.array([line.split('\t')[1:5] for line in open('table')][1:], int)
sample, position, label, shown = rows.T
assert abs(len(rows) / 5940 - 0.4) < 0.02 and label.min() == 4 and position.min() == 1 and (position <= 40 + sample).all()
assert abs(np.mean(shown == 3) - 0.8 - 0.1 / 12) < 0.025 and abs(np.mean(shown == label) - 0.1 - 0.1 / 12) < 0.02 and len(set(shown)) == 12"
    ranks 3 geval model.shard data.shard --threads 2 | cmp - scores
}

@test "a masked language model learns from FLUTE's keys, to the same bytes on any ranks" {
    masked_data
    options=(-q data.shard --rounds 15 --client-lr 3 --batch-size 5 --set model_config.model_type=BERT
        --set client_config.data_config.train.mlm_probability=0.25 --log-clients --log log)
    fails 2 'fedround: *BERT*--arch*' fedround "${options[@]}" -o model.shard
    fedround "${options[@]}" --arch net.onnx -o model.shard
    clients 'all(.samples == 1030)'
    geval model.shard data.shard | holds '.accuracy > 0.95 and (.count / 5940 - 0.25 | fabs < 0.02)'
    ranks 3 fedround "${options[@]}" --arch net.onnx --threads 2 -o other.shard
    cmp model.shard other.shard

    fails 2 'fedround: *masked language model*--mlm-probability 0*' fedround -q data.shard --rounds 1 -o model.shard
    fedround -q data.shard --rounds 1 --mlm-probability 0 -o model.shard
    geval model.shard data.shard | holds '.count == 6180'
}
