#!/usr/bin/env bats
# Networks as lists of layers, text, and what geval makes of a federated model.

load ../../support/common
load ../../support/fed

# images SHAPE CLASSES: data.shard, of random images.
images() {
    numpy "
np.save('x', np.random.default_rng(1).normal(size=(6, $1)).astype('f4')), np.save('y', np.arange(6) * ($2 - 1) // 5)"
    gpack clients -q x.npy --train-labels y.npy --num-clients 2 -o data.shard
}

@test "strides, padding, pooling, group norm and residual blocks compute what NumPy does (T16)" {
    images '3, 11, 9' 5
    start_at square data.shard --arch conv:6:5:2:2:name=c,groupnorm:3:name=n,maxpool:3:1:1,relu,block:6:name=a,block:4:2:name=b,linear:name=f
    geval start.shard data.shard --split train --predictions table >/dev/null
    reference "
w = weights('start.shard')
def windows(x, size, stride, pad, filler=0):
    x = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)], constant_values=filler)
    return np.lib.stride_tricks.sliding_window_view(x, (size, size), (2, 3))[:, :, ::stride, ::stride]
def conv(x, name, stride):
    size = w[name + '.weight'].shape[2]
    return np.einsum('nchwij,fcij->nfhw', windows(x, size, stride, size // 2), w[name + '.weight'])
def normed(x, name, groups=2):
    g = x.reshape(len(x), groups, -1)
    g = (g - g.mean(2, keepdims=True)) / np.sqrt(g.var(2, keepdims=True) + 1e-5)
    return g.reshape(x.shape) * w[name + '.weight'][:, None, None] + w[name + '.bias'][:, None, None]
def block(x, name, stride):
    y = normed(conv(x, name + '.conv1', stride), name + '.bn1').clip(0)
    y = normed(conv(y, name + '.conv2', 1), name + '.bn2')
    return (y + (x if stride == 1 else normed(conv(x, name + '.downsample.0', 2), name + '.downsample.1'))).clip(0)
x = normed(conv(np.load('x.npy'), 'c', 2) + w['c.bias'][:, None, None], 'n', 3)
x = block(block(windows(x, 3, 1, 1, -np.inf).max((4, 5)).clip(0), 'a', 1), 'b', 2)
logits = x.reshape(6, -1) @ w['f.weight'].T + w['f.bias']
got = np.loadtxt('table', skiprows=1)[:, 4:9]
assert abs(got - logits).max() < 1e-3 * logits.std(0).min()"
}

@test "images give the same model with their channels first, last or flat" {
    images '3, 8, 8' 3
    numpy "x = np.load('x.npy'); np.save('last', x.transpose(0, 2, 3, 1).copy()); np.save('flat', x.reshape(6, -1))"
    for layout in x last flat; do
        gpack clients -q $layout.npy --train-labels y.npy --num-clients 2 |
            fedround -q --arch conv:4:3,relu,linear --rounds 2 --clients-per-round 2 -o $layout.shard
    done
    same_weights x.shard last.shard
    same_weights x.shard flat.shard
}

@test "the named networks have their published sizes, and learn (T16)" {
    images '3, 32, 32' 100
    fedround -q data.shard --arch resnet18 --clients-per-round 0 --rounds 2 --client-lr 0.01 --log log -o model.shard
    holds 'first.parameters == 11227812' log
    rounds '.[1].loss < .[0].loss - 0.3'
    images '3, 32, 32' 10
    fedround -q data.shard --arch lenet --clients-per-round 0 --rounds 1 | gshow --json | holds '.parameters == 62006'
    images '28, 28' 62
    fedround -q data.shard --arch cnn-leaf --clients-per-round 0 --rounds 1 | gshow --json | holds '.parameters == 6603710'
}

@test "weights start as PyTorch's do, or by Xavier's rule" {
    images '4, 20, 20' 2
    arch=conv:50:3:name=c,block:50:name=b,meanpool,linear:400:name=f,linear
    fedround -q data.shard --arch $arch --clients-per-round 0 --rounds 0 -o usual.shard
    fedround -q data.shard --arch $arch --clients-per-round 0 --rounds 0 --weight-init xavier_normal -o xavier.shard
    reference "
usual, xavier = weights('usual.shard'), weights('xavier.shard')
for t, variance in (usual['c.weight'], 1 / 36 / 3), (usual['f.weight'], 1 / 50 / 3), (usual['b.conv1.weight'], 2 / 450), \
        (xavier['c.weight'], 2 / (36 + 450)), (xavier['f.weight'], 2 / 450):
    assert abs(t.var() / variance - 1) < 0.1
assert abs(usual['c.weight']).max() < 1 / 6 and usual['f.bias'].all() and not xavier['f.bias'].any()
assert (usual['b.bn1.weight'] == 1).all() and not usual['b.bn2.weight'].any()"
}

@test "dropout is on in training, and off in evaluation" {
    gsynth clients -q --clients 4 --samples 30 -o data.shard
    train=(fedround -q data.shard --arch "linear:30:name=a,relu,dropout:0.5,linear:name=b" --clients-per-round 0 --rounds 1)
    "${train[@]}" --log log -o with.shard
    "${train[@]}" --log plain --no-dropout -o without.shard
    run -1 same_weights with.shard without.shard
    [[ $(jq 'select(.round == 0).loss' log) == "$(jq 'select(.round == 0).loss' plain)" ]]
}

@test "bf16 rounds a little, is part of the model, and gives the same bytes on any threads" {
    images '3, 12, 12' 3
    train=(fedround -q data.shard --arch "conv:12:3,conv:8:3,maxpool:2,tanh,linear" --rounds 1)
    "${train[@]}" --log plain -o plain.shard
    "${train[@]}" --log log --precision bf16 --threads 1 --checkpoint ck -o one.shard
    "${train[@]}" --precision bf16 --threads 2 -o two.shard
    cmp one.shard two.shard
    gshow one.shard | grep -q 'precision.*bf16'
    jq -se 'map(select(.event == "round").loss) | (.[0] / .[1] - 1) | fabs | . > 1e-6 and . < 1e-2' log plain
    run -1 "${train[@]}" --rounds 2 --precision float32 --checkpoint ck -o more.shard
    [[ $output == *--precision* ]]
}

@test "geval gives totals, the spread over clients, and predictions that bear them out" {
    gsynth clients -q --clients 15 --max-samples 3000 -o data.shard
    fedround -q data.shard --rounds 5 -o model.shard
    geval model.shard data.shard --predictions table >scores
    geval model.shard data.shard --threads 2 | cmp - scores
    reference "
scores, (header, *rows) = json.load(open('scores')), [line.split() for line in open('table')]
assert header == ['client', 'sample', 'label', 'prediction'] + [f'{kind}_{c}' for kind in ('logit', 'probability') for c in range(10)]
(w, b), data = weights('model.shard').values(), users('data.shard', 'test')
assert [row[:3] for row in rows] == [[name, str(i), str(label)] for name, (_, y) in data.items() for i, label in enumerate(y)]
x, y = map(np.concatenate, zip(*data.values()))
assert abs(np.array([row[4:14] for row in rows], float) - (x @ w.T + b)).max() < 1e-4
assert abs(np.array([row[14:] for row in rows], float) - softmax([w, b], x)).max() < 1e-5
assert 0 < scores['roc_auc'] <= 1
guess = np.array([int(row[3]) for row in rows])
assert scores['count'] == len(y) and scores['accuracy'] == (guess == y).mean()
assert abs(scores['loss'] + np.log(softmax([w, b], x)[range(len(y)), y]).mean()) < 1e-6
f1 = [2 * ((guess == c) & (y == c)).sum() / ((guess == c).sum() + (y == c).sum()) for c in set(y) | set(guess)]
assert abs(scores['macro_f1'] - np.mean(f1)) < 1e-12
each = [((x @ w.T + b).argmax(1) == y).mean() for x, y in data.values()]
assert np.allclose(list(scores['client_accuracy'].values()), [np.mean(each), np.std(each), *np.quantile(each, [0, 0.1, 0.5, 0.9, 1])])"
}

@test "geval refuses data that the model cannot read" {
    gsynth clients -q --samples 9 | fedround -q --rounds 1 -o model.shard
    gsynth clients -q --samples 9 --features 7 -o narrow.shard
    fails 1 'geval: narrow.shard: does not fit model.shard: its samples have another size' geval model.shard narrow.shard
    gsynth clients -q --samples 9 --split-ratio 1,0,0 -o train.shard
    fails 1 'geval: train.shard: has no test split' geval model.shard train.shard
    write_sentences text.json
    gpack clients -q text.json | fedround -q --arch embed:4,linear --rounds 1 -o model.shard
    gpack clients -q text.json --vocab-size 50 -o few.shard
    fails 1 '*another vocabulary*' geval model.shard few.shard --split train
}

WORDS=embed:8:tied:name=e,gru:12,linear:8,unembed

@test "text is scored by totals over words, and an unknown word only with --oov-correct (T11, T12)" {
    write_sentences text.json
    gpack clients -q --train text.json --test text.json --vocab-size 12 -o data.shard
    fedround -q data.shard --arch $WORDS --rounds 10 --client-lr 1 -o model.shard
    fedround -q data.shard --arch $WORDS --rounds 10 --client-lr 1 --oov-correct --eval-max-words 4 -o lenient.shard
    geval model.shard data.shard --predictions table >strict
    geval lenient.shard data.shard >lenient
    reference "
rows = [line.split() for line in open('table')][1:]
words = sum(len(s.split()) for user in json.load(open('text.json'))['user_data'].values() for s in user['x'])
strict, lenient, early = json.load(open('strict')), json.load(open('lenient')), [r for r in rows if int(r[2]) < 4]
assert strict['count'] == len(rows) == words and lenient['count'] == len(early)
assert strict['accuracy'] == np.mean([r[3] == r[4] != '<OOV>' for r in rows])
assert lenient['accuracy'] == np.mean([r[3] == r[4] for r in early]) > 0.2
assert 'probability' not in open('table').readline()
assert len({tuple(r[5:]) for r in rows if r[2] == '0'}) == 1  # a first word is predicted from nothing"
}

@test "batches by length keep every sentence, and count words (T12)" {
    write_sentences text.json
    gpack clients -q text.json -o data.shard
    fedround -q data.shard --arch $WORDS --rounds 1 --clients-per-round 0 --batch-tokens 12 --batch-size 3 --max-words 6 \
        --log log --log-clients -o model.shard
    reference "
for report, (sentences, _) in zip(events('client'), users('data.shard').values(), strict=True):
    batches = [[]]
    for words in sorted(min(len(s), 6) for s in sentences):
        batches += [[]] if sum(batches[-1]) + words > 12 or len(batches[-1]) == 3 else []
        batches[-1].append(words)
    assert (report['steps'], report['samples']) == (len(batches), sum(map(sum, batches)))"
}

@test "a batch with no target has no loss, and the padding row never moves" {
    echo '{"users": ["a", "b"], "user_data": {"a": {"x": [[1, 0, 3]], "y": [[2, 3, 1]]}, "b": {"x": [[1, 2, 0]], "y": [[0, 0, 0]]}}}' |
        gpack clients -q | fedround -q --arch embed:4:padding:name=e,lstm:5,linear --rounds 2 --clients-per-round 0 \
        --log log --log-clients -o model.shard
    clients '.[0].loss_sum > 1 and (.[1] | .outcome == "accepted" and .loss_sum == 0 and .update_norm == 0)'
    reference "table = weights('model.shard')['e.weight']; assert not table[0].any() and table[1].all()"
}

@test "a sequence with one label is classified by its last step" {
    numpy "
import json
random = np.random.default_rng(1)
def text(first): return ' '.join([first] + ['filler'] * random.integers(0, 4))
data = {f'u{u}': {'x': [text(w) for w in ['good', 'bad'] * 5], 'y': ['up', 'down'] * 5} for u in range(4)}
json.dump({'users': list(data), 'user_data': data}, open('text.json', 'w'))"
    gpack clients -q --train text.json --test text.json -o data.shard
    fedround -q data.shard --arch embed:4,gru:8,linear --rounds 40 --clients-per-round 0 --client-lr 1 -o model.shard
    geval model.shard data.shard --predictions table | holds '.count == 40 and .accuracy == 1'
    [[ $(head -2 table | cut -f 3-5 | xargs) == 'label prediction logit_down up up '* ]]
}
