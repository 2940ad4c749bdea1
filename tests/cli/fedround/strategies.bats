#!/usr/bin/env bats
# Each strategy against its formula in float64, and the same bytes on any ranks, threads and stops.

load ../../support/common
load ../../support/fed

setup() {
    enter_empty_folder
    gsynth clients -q --clients 12 --features 9 --classes 4 --max-samples 90 -o data.shard
}

# train OPTION...: four rounds of softmax regression from known weights, with each client logged.
train() {
    [[ -e start.shard ]] || start_at sine data.shard
    fedround -q data.shard --init start.shard --rounds 4 --clients-per-round 7 --batch-size 10 --client-lr 0.02 \
        --no-shuffle --val-freq 0 --log log --log-clients -o model.shard "$@" 2>/dev/null
}

# repeatable OPTION...: one process, and a run that is killed, and continues on other ranks and threads.
repeatable() {
    local options=(-q data.shard --arch "linear:300,relu,dropout:0.1,linear" --rounds 12 --clients-per-round 5
        --client-dropout 0.1 --stragglers 0.2 "$@")
    rm -rf ck other.shard
    fedround "${options[@]}" --threads 1 -o one.shard 2>/dev/null
    fedround "${options[@]}" --rounds 9 --threads 2 --checkpoint ck --checkpoint-every 0 -o other.shard 2>/dev/null &
    until compgen -G 'ck/checkpoint-*' >/dev/null; do kill -0 $! || break; done
    kill -KILL $! || true
    wait $! || true
    ranks 3 fedround "${options[@]}" --rounds 10 --checkpoint ck -o other.shard 2>/dev/null
    fedround "${options[@]}" --threads 2 --checkpoint ck -o other.shard 2>/dev/null
    cmp one.shard other.shard
}

@test "the median is that of each entry, for odd and even cohorts" {
    train --strategy median --client-dropout 0.2
    rounds 'map(.accepted % 2) | unique == [0, 1]'
    reference 'expect(follow(combine=lambda updates, _: np.median(updates, 0)))'
    repeatable --strategy median
    fails 2 '*median cannot be private*' fedround data.shard --strategy median --dp-clip 1 --global-sigma 1
}

@test "FedBN repeats itself, with its clients' own norms" {
    repeatable --strategy fedbn --arch linear:300,batchnorm,relu,linear --keep last
}

@test "the trimmed mean drops a share of each entry's values at both ends" {
    train --strategy trimmed-mean --trim 0.3 --client-dropout 0.2
    reference '
def trimmed(updates, _):
    cut = int(0.3 * len(updates))
    return np.sort(updates, 0)[cut : len(updates) - cut].mean(0)
expect(follow(combine=trimmed))'
    repeatable --strategy trimmed-mean --trim 0.2 --bad-clients 0.3 --attack noise
    fails 2 '*--trim must be below 0.5*' fedround data.shard --strategy trimmed-mean --trim 0.5
    fails 2 '*--trim needs --strategy trimmed-mean' fedround data.shard --trim 0.1
}

@test "Krum takes the update that is closest to its neighbours, and Multi-Krum the mean of several" {
    krum='
def krum(bad, keep):
    def combine(updates, sizes):
        distances = np.sort(((updates[:, None] - updates) ** 2).sum(2))
        best = np.argsort(distances[:, 1 : 1 + max(1, len(updates) - bad - 2)].sum(1), kind="stable")[:keep]
        return weighted_mean(updates[best], sizes[best])
    expect(follow(combine=combine))
krum'
    train --strategy krum
    reference "$krum(2, 1)"
    train --strategy multi-krum --krum-bad 1
    reference "$krum(1, 4)"
    train --strategy multi-krum --krum-keep 2 --clients-per-round 1,3 --rounds 8
    reference "$krum(0, 2)"
    repeatable --strategy krum
    repeatable --strategy multi-krum --bad-clients 0.3
}

@test "FedNova divides by each client's steps, weighted by momentum or the proximal term" {
    nova='
def nova(a, length, **local):
    theta = flat("start.shard")
    for cohort in cohorts():
        p, tau = (np.array([r[key] for r in cohort]) for key in ("samples", "steps"))
        updates = np.array([update_of(r, theta, **local) for r in cohort])
        theta = theta - p @ length(tau) / p.sum() * (p / p.sum() / a(tau)) @ updates
    expect([theta])
heavy = lambda tau: (tau - 0.5 * (1 - 0.5**tau) / 0.5) / 0.5
nova'
    train --strategy fednova --stragglers 0.3
    reference "$nova(np.array, np.array)"
    train --strategy fednova --client-optimizer sgd:momentum=0.5
    reference "$nova(heavy, heavy, client='sgd:momentum=0.5')"
    train --strategy fednova --mu 3
    reference "$nova(lambda tau: (1 - 0.94**tau) / 0.06, np.array, mu=3)"
    repeatable --strategy fednova --mu 0.1
}

@test "SCAFFOLD corrects each step by the clients' mean gradients" {
    train --strategy scaffold --client-dropout 0.2 --stragglers 0.3 --rounds 6
    reference '
like, theta = list(weights("start.shard").values()), flat("start.shard")
own = {name: 0 * theta for name in users("data.shard")}
for cohort in cohorts():
    c, updates = np.mean(list(own.values()), 0), []
    for r in cohort:
        updates.append(update_of(r, theta, shift=unflatten(c - own[r["client"]], like)))
        own[r["client"]] += updates[-1] / (0.02 * r["steps"]) - c
    theta = theta - np.mean(updates, 0)
expect([theta])'
    rounds 'all(.bytes_up == .accepted * 320 and .bytes_down == .bytes_up)'
    repeatable --strategy scaffold --personalize --quant-thresh 0.1
    fails 2 '*scaffold cannot be private*' fedround data.shard --strategy scaffold --dp-clip 1 --global-sigma 1
    fails 2 '*scaffold needs sgd*' fedround data.shard --strategy scaffold --client-optimizer adam
}

@test "FedBuff's clients start from earlier weights, and count for less" {
    train --strategy fedbuff --clients-per-round 3 --concurrency 8 --client-dropout 0.2 --rounds 40
    rounds 'all(.accepted == 3) and (map(.clock) | . == sort)'
    # Each of the 8 slots ends a client every 0.8 units of time.
    rounds "(map(.clients) | add) / last.clock | $(nearly 10 0.2)"
    clients '(map(.staleness) | max > 3) and (map([.round, .client]) | length == (unique | length))'
    clients 'group_by(.client) | all([.[:-1], .[1:]] | transpose | all(.[1].round - .[1].staleness > .[0].round))'
    reference '
thetas = [flat("start.shard")]
for cohort in cohorts():
    updates = [update_of(r, thetas[-1 - r["staleness"]]) / (1 + r["staleness"]) ** 0.5 for r in cohort]
    thetas.append(thetas[-1] - np.mean(updates, 0))
expect(thetas[-1:])'
    train --strategy fedbuff --clients-per-round 3 --concurrency 12 --max-staleness 1 --rounds 9
    clients 'map(.staleness) | max == 1'
    rounds 'any(.too_stale > 0)'
    train --strategy fedbuff --client-dropout 1
    rounds 'all(.clients == 12 and (.stepped | not))'
    train --strategy fedbuff --clients-per-round 0
    reference 'expect(follow(equal=True))'
    repeatable --strategy fedbuff --clients-per-round 2,4 --concurrency 9
}

@test "bad clients are a fixed share, who reverse their updates, flip their labels or send noise" {
    attacked='
theta = flat("start.shard")
for cohort in cohorts():
    updates = [attack(r, theta) if r["bad"] else update_of(r, theta) for r in cohort]
    theta = theta - weighted_mean(np.array(updates), np.array([r["samples"] for r in cohort]))
expect([theta])'
    train --bad-clients 0.25 --attack-scale 3 --clients-per-round 0
    clients 'map(select(.bad).client) | length == 12 and (unique | length == 3)'
    rounds 'all(.bad == 3)'
    reference "attack = lambda r, theta: -3 * update_of(r, theta) $attacked"
    train --bad-clients 0.25 --attack flip-labels
    reference "
def attack(r, theta):
    x, y = users('data.shard')[r['client']]
    model = unflatten(theta, list(weights('start.shard').values()))
    return theta - flatten(train(model, x, 3 - y, Optimizer('sgd', 0.02))[0]) $attacked"
    train --bad-clients 1 --attack noise --rounds 1 --clients-per-round 1
    reference '
noise, honest = flat("start.shard") - flat("model.shard"), update_of(cohorts()[0][0], flat("start.shard"))
assert 7 < norm(noise) / norm(honest) < 13 and abs(noise @ honest) < 0.5 * norm(noise) * norm(honest)'
    train --bad-clients 0.25 --attack-scale 1e38 --client-lr 100 --strategy multi-krum --clients-per-round 0
    rounds 'all(.dropped.diverged == 3)'
}

@test "with 30% of bad clients FedAvg fails, and the robust strategies lose under 5 points" {
    gsynth clients -q --clients 200 --samples 100 --features 9 --classes 4 --iid -o data.shard
    accuracy() { fedround -q data.shard --rounds 150 --val-freq 0 "$@" 2>/dev/null | geval - data.shard | jq .accuracy; }
    clean=$(accuracy)
    accuracy --bad-clients 0.3 | holds ". < $clean / 2"
    for strategy in median trimmed-mean krum multi-krum; do
        accuracy --bad-clients 0.3 --strategy $strategy | holds ". > $clean - 0.05"
    done
}

@test "the adaptive bound follows the share of updates within it" {
    train --adaptive-clip 0.7 --dp-clip 0.01 --clip-lr 0.5 --client-dropout 0.2 --rounds 20
    reference '
theta, bound = flat("start.shard"), 0.01
for cohort, event in zip(cohorts(), events("round")):
    assert abs(event["clip"] / bound - 1) < 1e-9
    updates = np.array([update_of(r, theta) for r in cohort])
    theta = theta - (updates * np.minimum(1, bound / norm(updates, axis=1, keepdims=True))).mean(0)
    bound *= np.exp(-0.5 * (np.mean(norm(updates, axis=1) <= bound) - 0.7))
expect([theta])'
    write_key
    repeatable --adaptive-clip 0.5 --global-sigma 0.05 --bad-clients 0.2 --noise-key key
}

@test "the agent's weights, reward and step follow from its state, and the better model stays" {
    rl=(--strategy dga-rl --softmax-beta 20 --val-freq 1 --keep last --server-optimizer sgd:momentum=0.5 --client-dropout 0.2
        --rl-sizes "28,5,7" --rl-epsilon 0 --rl-optimizer sgd --rl-lr 0.01 --rl-memory 3)
    train "${rl[@]}" --rounds 8 --checkpoint ck
    cp ck/checkpoint-*1/part-00000.shard before.shard
    train "${rl[@]}" --rounds 9 --checkpoint ck
    rounds 'map(.rl) | any(.kept) and any(.kept | not) and all(.kept == (.reward == 1) and .kept == (.score > .dga_score))'
    evals "last.accuracy == $(jq -s 'map(.rl // empty) | last | [.score, .dga_score] | max' log)"
    reference '
import sys
old, new = ({k[10:]: t.astype(float) for k, t in shards.read(p)[1].items() if k.startswith("gs.fed.rl.")} for p in ("before.shard", sys.argv[1]))
w1, b1, w2, b2 = (old[f"layers.{n}.{kind}"] for n in (0, 2) for kind in ("weight", "bias"))
s, a, r = np.split(new["memory"], [28, 35], 1)
reports = [c for c in events("client") if c["round"] == 9]
sent = np.array([c["outcome"] == "accepted" for c in reports])
assert np.allclose(s[2], [c.get(key, 0) for key in ("weight", "mag", "mean", "var") for c in reports])
hidden = np.maximum(s @ w1.T + b1, 0)
q = hidden @ w2.T + b2
assert np.allclose(a[2], np.exp(q[2]) * sent) and np.isclose(r[2], events("round")[-1]["rl"]["reward"])
dq = 2 * ((q * a).sum(1, keepdims=True) - r) * a / 3
assert np.allclose(w1 - new["layers.0.weight"], 0.01 * 0.95**8 * (dq @ w2 * (hidden > 0)).T @ s, atol=1e-7)
theta, velocity = flat("before.shard"), shards.read("before.shard")[1]["gs.fed.server.moments"].ravel()
weight = a[2][sent] if events("round")[-1]["rl"]["kept"] else s[2][:7][sent]
step = weighted_mean(np.array([update_of(c, theta) for c in cohorts()[-1]]), weight) + 0.5 * velocity[np.r_[:36, 48:52]]
assert np.allclose(theta - flat("model.shard"), step, atol=1e-6)' ck/checkpoint-*2/part-00000.shard
    repeatable --strategy dga-rl --rl-memory 4 --rl-batch-size 3 --rl-keep-ties --server-optimizer adam
    fails 2 '*--rl-sizes must go from 40 to 10*' fedround data.shard --strategy dga-rl --rl-sizes 300,128,100 -o m
    fails 2 '*dga-rl needs validation data*' fedround data.shard --strategy dga-rl --val-freq 0 -o m
    train --strategy dga-rl --val-freq 1 --dga-weight mean --dp-clip 1 --global-sigma 1
    holds 'all(has("epsilon") or has("epsilon_classic") | not) and any(.global_noise > 0)' log
}

@test "FedLabels trains one model on labels and one on pseudo-labels" {
    for seed in 2 3; do gsynth clients -q --clients 12 --features 9 --classes 4 --samples 24 --split-ratio 1,0,0 --seed $seed -o $seed.shard; done
    start_at sine data.shard
    fedlabels='
def fedlabels(confidence, merged):
    model, data, plain, strong = list(weights("start.shard").values()), *map(users, ("data.shard", "2.shard", "3.shard"))
    gradient = lambda error, x: flatten([error.T @ x, error.sum(0)])
    soft = lambda m, x: softmax([t / 0.5 for t in m], x)
    for number, cohort in enumerate(cohorts()):
        firsts, seconds, counts = [], [], []
        for name in (r["client"] for r in cohort):
            a, b, x = train(model, *data[name], Optimizer("sgd", 0.05), 99, 3, 0)[0], model, plain[name][0]
            p, q = soft(model, x), soft(a, x)
            cp, cq = confidence(p), confidence(q)
            best, rho = np.where((cp >= cq)[:, None], p, q), np.minimum(cp, cq) / np.maximum(cp, cq)
            kept = (best.max(1) > 0.6) & (number > 0)
            agree, copies = kept & (p.argmax(1) == q.argmax(1)), strong[name][0][kept]
            for _ in range(2 * kept.any()):
                g = 0.7 * gradient((softmax(b, copies) - np.eye(4)[best.argmax(1)[kept]]) / kept.sum(), copies)
                g += 0.4 * gradient((rho[:, None] * (soft(b, x) - q))[agree] / 0.5 / max(1, agree.sum()), x[agree])
                g += 10 * flatten([2 * (t - u) / t.size for t, u in zip(b, model)])
                b = unflatten(flatten(b) - 0.03 * g, model)
            firsts.append(flatten(a)), seconds.append(flatten(b)), counts.append(2 * kept.sum())
        assert sum(counts) == events("round")[number]["pseudo_labels"]
        model = unflatten(np.mean(firsts, 0) / 2 + np.average(seconds, 0, None if merged else np.maximum(counts, 1)) / 2, model)
    assert 0 < sum(counts) < 7 * 48
    expect(model)
fedlabels'
    options=(-q data.shard --strategy fedlabels --init start.shard --rounds 4 --clients-per-round 7 --val-freq 0 --log log
        --log-clients --client-lr 0.05 --batch-size 99 --labelled-steps 3 --unlabelled 2.shard --augmented 3.shard --burn-in 1
        --unlabelled-steps 2 --unlabelled-lr 0.03 --temperature 0.5 --label-threshold 0.6 --pseudo-label-weight 0.7
        --consistency-weight 0.4 -o model.shard)
    fedround "${options[@]}"
    reference "$fedlabels(lambda p: p.var(1), False)"
    fedround "${options[@]}" --confidence ent --dp-clip 100
    reference "$fedlabels(lambda p: 1 / (1e-5 - (p * np.log(p)).sum(1)), True)"
    fails 1 '*data.shard: must have a copy of each sample of 2.shard*' fedround "${options[@]}" --augmented data.shard
    fails 2 '*--server-lr needs*' fedround "${options[@]}" --server-lr 2
}

@test "FedLabels hides most labels, and augments images" {
    numpy '
random = np.random.default_rng(1)
y = random.integers(3, size=600)
np.save("x", (random.normal(size=(600, 8, 8, 3)) + np.eye(3)[y, None, None]).astype("f4")), np.save("y", y)'
    gpack clients -q --train x.npy --train-labels y.npy --num-clients 12 -o data.shard
    few=(--strategy fedlabels --burn-in 2 --labelled-steps 2 --unlabelled-steps 2)
    fedround -q data.shard "${few[@]}" --rounds 6 --augment --log log --log-clients -o model.shard
    clients 'all(.samples == 2 * 10)'
    rounds '.[1].pseudo_labels == 0 and last.pseudo_labels == 10 * 2 * 40 and last.pseudo_label_accuracy > 0.95'
    fedround -q data.shard "${few[@]}" --rounds 6 -o plain.shard
    run ! same_weights model.shard plain.shard
    repeatable "${few[@]}" --augment
}

@test "saved checkpoints of the strategies that have a state continue to their saved models" {
    v1=$TOP/tests/fixtures/v1/fed-strategies
    for strategy in scaffold fedbuff dga-rl fedbn; do
        cp -r "$v1/$strategy" ck
        chmod -R u+w ck
        fedround -q "$v1/clients.shard" --rounds 4 --checkpoint ck --log log -o model.shard 2>/dev/null
        holds 'first.done == 2' log
        reference "assert abs(flat('model.shard') - flat('$v1/$strategy.shard')).max() < 1e-5"
        rm -r ck
    done
}
