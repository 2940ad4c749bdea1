/* The kernels of tensor/sampled.h that draw batches and take losses. */

enum { DOT, L1, L2, MODULI };
enum { SHARED_NEGATIVES, ALL_NEGATIVES, LOCAL_NEGATIVES, SHARING_CHUNKS = 8 };
enum { POINTWISE, PAIRWISE, SAMPLED_SOFTMAX };

KERNEL(draw_batch, global struct triple_example *examples, u64 count, const global u32 *triples,
       const global float *weights, u64 n_triples, u64 key, u64 position, bool both_sides, u32 side,
       u32 inverses, global u32 *negatives, u64 n_negatives, u64 negatives_key, u32 source,
       u32 chunk, u32 entities, u32 first, u32 held, u32 n_halo, const global u32 *halo)
{
    const u64 size = n_triples << both_sides;

    FOR_EACH(i, count) {
        const u64 pick =
            permuted(random_bits(key, (position + i) / size), size, (position + i) % size);
        const global u32 *t = triples + 3 * (pick >> both_sides);
        const bool head = both_sides ? pick % 2 : side;
        const struct triple_example e = { t[head ? 2 : 0],
                                          t[1] + (head ? inverses : 0),
                                          t[head ? 0 : 2],
                                          head && !inverses,
                                          weights ? weights[pick >> both_sides] : 1,
                                          (u32)i };

        examples[i] = e;
    }
    FOR_EACH(d, n_negatives) {
        const u64 leader =
            source == SHARED_NEGATIVES ? d - d % (SHARING_CHUNKS * chunk) + d % chunk : d;
        const u32 drawn = (u32)below(random_bits(negatives_key, leader), entities);
        const u32 near = (u32)below(random_bits(negatives_key, d), (u64)held + n_halo);

        if (source == LOCAL_NEGATIVES || (d != leader && drawn - first < held))
            negatives[d] = near < held ? first + near : halo[near - held];
        else
            negatives[d] = drawn;
    }
}

/* The loss l(x) of tensor/sampled.h, and its derivative. */
FUNCTION float loss_at(bool hinge, float margin, float x, float *slope)
{
    *slope = !hinge ? sigmoid(x) : x + margin <= 0 ? 0 : 1;
    return !hinge ? softplus(x) : x + margin <= 0 ? 0 : x + margin;
}

/* For GS_MODULI, the modulus of the difference that entry k is a part of. */
FUNCTION float modulus_at(const global float *x, const global float *y, u32 k, u32 width)
{
    const u32 twin = k < width / 2 ? k + width / 2 : k - width / 2;

    return sqrt((x[k] - y[k]) * (x[k] - y[k]) + (x[twin] - y[twin]) * (x[twin] - y[twin]));
}

/* For the corrected softmax. A team takes a candidate, and looks for it among the answers that go
 * before it: for a drawn negative, all of the chunk's. */
KERNEL(weigh_candidates, global u32 *ids, global float *log_weights,
       const global struct triple_example *examples, const global u32 *negatives, u32 count,
       u32 n_candidates, u32 chunk, bool by_degree, float shift, u32 team)
{
    const u32 c = MIN((u32)TEAM_ID(team), n_candidates - 1),
              start = c / (chunk << by_degree) * chunk, j = c % (chunk << by_degree);
    const u32 id =
        j < chunk ? negatives[start + j] : examples[MIN(start + j - chunk, count - 1)].answer;
    const u32 before = by_degree ? MIN(j < chunk ? chunk : j - chunk, count - start) : 0;
    u64 found = 0;

    FOR_EACH_COLUMN(i, before, team)
        found += examples[start + i].answer == id;
    found = team_count(shared, team, found);
    if (TEAM_ID(team) < n_candidates && (THREAD & (team - 1)) == 0) {
        ids[c] = id;
        log_weights[c] = found ? -INFINITY : j < chunk ? shift : 0;
    }
}

/* Those of one example's candidates, which are all 0 if `logs` is NULL. */
struct weights {
    const global float *logs;
    const global u32 *ids;
    u32 first, answer, anchor;
};

FUNCTION float log_weight(struct weights w, u32 j)
{
    if (!w.logs)
        return 0;
    const u32 id = w.ids[w.first + j];

    return id == w.answer || id == w.anchor ? -INFINITY : w.logs[w.first + j];
}

/* Entry j of gs_kernel.sparsify. */
FUNCTION float sparsified(float x, float least, u32 key, u32 j)
{
    const float bar = (float)(mix32(key + j * GOLDEN32) >> 8) * (least / 16777216.0f);

    return x <= bar ? 0 : x < least ? least : x;
}

/* Entry k's part of the measure of a pair, before any root and sign. */
FUNCTION float pair_term(u32 measure, const global float *query, const global float *row, u32 k,
                         u32 width)
{
    const float d = query[k] - row[k];

    return measure == DOT  ? query[k] * row[k]
           : measure == L1 ? fabs(d)
           : measure == L2 ? d * d
                           : modulus_at(query, row, k, width) / 2;
}

FUNCTION float pair_score(u32 measure, float sum, float limit)
{
    return clamp_score(measure == DOT ? sum : measure == L2 ? -sqrt(sum) : -sum, limit);
}

/* From g, as score_slope gives it: sets entry k of `drow`, and returns that of the query's. */
FUNCTION float pair_backward(u32 measure, global float *drow, const global float *query,
                             const global float *row, float g, u32 k, u32 width)
{
    const float d = query[k] - row[k];
    const float length = measure == L1       ? fabs(d)
                         : measure == MODULI ? modulus_at(query, row, k, width)
                                             : 1;
    const float push = length > 0 ? g * d / length : 0;

    drow[k] = measure == DOT ? g * query[k] : push;
    return measure == DOT ? g * row[k] : -push;
}

/* A team takes an example. Its scores give way to their gradients. `dqueries`, `danswers` and, for
 * the corrected softmax, `danchors` get the gradients from the scores of its own ends. Examples
 * that only fill the last chunk get zeros. */
KERNEL(sampled_loss, global float *scores, global float *dqueries, global float *danswers,
       global float *danchors, global float *terms, const global float *queries,
       const global float *ends, const global struct triple_example *examples,
       const global u32 *ids, const global float *log_weights, u32 count, u32 padded, u32 chunk,
       bool by_degree, u32 width, u32 measure, float limit, u32 form, bool hinge, float shift,
       float margin, float temperature, float least_share, u64 key, float batch_size, u32 team)
{
    const u32 i = (u32)TEAM_ID(team), stride = chunk << by_degree, own = chunk + i % chunk;
    const u32 n = i >= count ? 0 : chunk + (by_degree ? MIN(chunk, count - i / chunk * chunk) : 0);
    const struct triple_example e = examples[MIN(i, count - 1)];
    const global float *query = queries + (u64)i * width, *anchor = ends + (u64)2 * i * width,
                       *answer = anchor + width;
    const float scale = e.weight / batch_size;
    const float sharpness = form == SAMPLED_SOFTMAX ? 1 : form == POINTWISE ? temperature : 0;
    const struct weights w = { log_weights, ids, i / chunk * stride, e.answer, e.anchor };
    const u32 own_key = (u32)random_bits(key, e.tag);
    global float *g = scores + (u64)i * stride;
    float positive = 0, rival = 0, top = -INFINITY, total = 0, loss = 0, dpositive = 0, slope;

    FOR_EACH_COLUMN(k, i < count ? width : 0, team) {
        positive += pair_term(measure, query, answer, k, width);
        rival += danchors ? pair_term(measure, query, anchor, k, width) : 0;
    }
    FOR_EACH_COLUMN(j, n, team)
        top = j == own ? top : fmax(top, clamp_score(g[j], limit) + log_weight(w, j));
    positive = pair_score(measure, team_sum(shared, team, positive), limit);
    rival = pair_score(measure, team_sum(shared, team, rival), limit);

    const float weighed_rival = danchors && e.anchor != e.answer ? rival : -INFINITY;

    top = team_max(shared, team,
                   form == SAMPLED_SOFTMAX ? fmax(top, fmax(positive, weighed_rival)) : top);
    FOR_EACH_COLUMN(j, n, team)
        total +=
            j == own ? 0 : exp(sharpness * (clamp_score(g[j], limit) + log_weight(w, j) - top));
    total = team_sum(shared, team, total) +
            (form == SAMPLED_SOFTMAX ? exp(positive - top) + exp(weighed_rival - top) : 0);

    FOR_EACH_COLUMN(j, i < padded ? stride : 0, team) {
        const float score = clamp_score(g[j], limit),
                    share = exp(sharpness * (score + log_weight(w, j) - top)) / total;

        if (j >= n || j == own) {
            g[j] = 0;
            continue;
        }
        slope = 1;
        if (form != SAMPLED_SOFTMAX)
            loss += share *
                    loss_at(hinge, margin, score + (form == PAIRWISE ? -positive : shift), &slope);
        slope *= share * (form == POINTWISE ? scale / 2 : scale);
        dpositive -= slope;
        g[j] = score_slope(sparsified(slope, scale * least_share, own_key, j), score, limit,
                           measure == L2);
    }
    const float rival_slope = danchors ? scale * exp(weighed_rival - top) / total : 0;
    const float drival = score_slope(sparsified(rival_slope, scale * least_share, own_key, n),
                                     rival, limit, measure == L2);
    const float positive_loss = loss_at(hinge, margin, -positive - shift, &slope);

    loss = team_sum(shared, team, loss);
    dpositive = team_sum(shared, team, dpositive) - rival_slope;
    dpositive = score_slope(form == POINTWISE ? -slope * scale / 2 : dpositive, positive, limit,
                            measure == L2);
    FOR_EACH_COLUMN(k, i < padded ? width : 0, team) {
        float dquery = 0;

        if (i < count)
            dquery = pair_backward(measure, danswers + (u64)i * width, query, answer, dpositive, k,
                                   width);
        if (i < count && danchors)
            dquery +=
                pair_backward(measure, danchors + (u64)i * width, query, anchor, drival, k, width);
        dqueries[(u64)i * width + k] = dquery;
    }
    if (i < count && (THREAD & (team - 1)) == 0) {
        terms += (u64)i * SUMS;
        terms[SUM_EXAMPLES] = 1;
        terms[SUM_POSITIVE] = form == POINTWISE ? e.weight * positive_loss : 0;
        terms[SUM_NEGATIVE] = form == POINTWISE ? e.weight * loss : 0;
        terms[SUM_LOSS] = e.weight * (form == POINTWISE  ? (positive_loss + loss) / 2
                                      : form == PAIRWISE ? loss
                                                         : top - positive + log(total));
    }
}
