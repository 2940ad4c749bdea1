/* The kernels of embedding.h. tensor/embedding.h has the equations. */

enum { TRANSLATION, LINEAR_MAP, PRODUCTS };
enum { STORED_ROW, PHASES, UNIT_MODULUS };
enum { AS_ANCHOR, AS_ANSWER, AS_RELATION, AS_CANDIDATE };
enum { SEPARATE, MERGED, MERGED_AND_PENALIZED };

struct term {
    float factor;
    u32 head, relation, tail;
};

struct description {
    u32 composition, width, row_width, relation_width, projected;
    u32 parts, hypercomplex, relation_form, n_terms;
    u32 lp_power, entity_threshold, relation_threshold;
    float phase_scale, lp_weight, n3_weight, batch_size, entity_scale, relation_scale;
    struct term terms[16];
};

/* A row of a table, in one of its uses. */
struct use {
    const global float *stored;
    struct dropout dropout;
    u32 key;
};

FUNCTION global float *row_at(struct rows table, u32 i)
{
    return (global float *)(i < table.n_near ? table.near : table.far) +
           (u64)(i < table.n_near ? i : i - table.n_near) * table.width;
}

FUNCTION struct use use_of(const global struct description *d, struct rows table, u32 row, u32 role,
                           u64 key, u64 tag)
{
    const struct use u = { row_at(table, row),
                           { role == AS_RELATION ? d->relation_threshold : d->entity_threshold,
                             role == AS_RELATION ? d->relation_scale : d->entity_scale },
                           (u32)random_bits(random_bits(key, role), tag) };

    return u;
}

FUNCTION float kept(struct use u, u32 j)
{
    return u.dropout.threshold ? dropout_factor(u.dropout, u.key, j) : 1;
}

FUNCTION float entry(struct use u, u32 j)
{
    return u.stored[j] * kept(u, j);
}

/* 1 / the modulus of number j of a relation, or 0 */
FUNCTION float inverse_modulus(const global struct description *d, struct use r, u32 j, u32 n)
{
    float square = 0;

    for (u32 p = 0; p < d->parts; p++)
        square += entry(r, p * n + j) * entry(r, p * n + j);
    return square > 0 ? 1 / sqrt(square) : 0;
}

/* Entry j of a part of the relation, as the terms take it. */
FUNCTION float factor_of(const global struct description *d, struct use r, u32 part, u32 j, u32 n)
{
    if (d->relation_form == PHASES)
        return part ? sinpi(d->phase_scale * entry(r, j)) : cospi(d->phase_scale * entry(r, j));
    return entry(r, part * n + j) *
           (d->relation_form == UNIT_MODULUS ? inverse_modulus(d, r, j, n) : 1);
}

/* Entry k of the linear part of a query for the tail or the head. Its transpose is that of the
 * query for the other end, so this serves the backward pass too. */
FUNCTION float transform(const global struct description *d, const global float *x, struct use r,
                         bool tail, u32 k)
{
    const u32 width = d->width;
    float sum = 0;

    if (d->composition == TRANSLATION)
        return x[k];
    if (d->composition == LINEAR_MAP) {
        for (u32 j = 0; j < width; j++)
            sum += x[j] * entry(r, tail ? j * width + k : k * width + j);
        return sum;
    }
    const u32 n = width / d->parts, part = k / n, j = k % n;

    for (const global struct term *t = d->terms; t < d->terms + d->n_terms; t++)
        if ((tail ? t->tail : t->head) == part)
            sum += t->factor * x[(tail ? t->head : t->tail) * n + j] *
                   factor_of(d, r, t->relation, j, n);
    return sum;
}

/* Entry k of an entity's row, as the scores take it. */
FUNCTION float end_entry(const global struct description *d, struct use u,
                         const global float *projection, u32 k)
{
    float sum = 0;

    if (!d->projected)
        return entry(u, k);
    for (u32 j = 0; j < d->row_width; j++)
        sum += entry(u, j) * projection[j * d->width + k];
    return sum;
}

/* The first teams take an example each, and the others a candidate. */
KERNEL(examples_forward, global float *queries, global u32 *relation_ids, global u32 *rows,
       global float *ends, global float *candidates, const global struct description *d,
       struct rows entities, struct rows relations, struct rows projections,
       const global struct triple_example *examples, const global u32 *negatives, u32 count,
       u32 n_negatives, u32 chunk, bool by_degree, u32 n_entities, u64 key, u32 team)
{
    const u32 i = (u32)TEAM_ID(team), padded = MAX(count, n_negatives), width = d->width;
    const struct triple_example e = examples[i < count ? i : 0];
    const bool leader = (THREAD & (team - 1)) == 0;
    global float *anchor = ends + (u64)2 * i * width;

    if (i < count)
        for (u32 role = AS_ANCHOR; role <= AS_ANSWER; role++) {
            const struct use u = use_of(d, entities, role ? e.answer : e.anchor, role, key, e.tag);

            FOR_EACH_COLUMN(k, width, team)
                anchor[role * width + k] = end_entry(d, u, row_at(projections, e.relation), k);
            if (leader)
                rows[2 * i + role] = role ? e.answer : e.anchor;
        }
    BARRIER();
    if (i < padded) {
        const struct use r = use_of(d, relations, e.relation, AS_RELATION, key, e.tag);

        FOR_EACH_COLUMN(k, width, team)
            queries[(u64)i * width + k] = i >= count ? 0
                                                     : transform(d, anchor, r, !e.head, k) +
                                                           (d->composition != TRANSLATION ? 0
                                                            : e.head ? -entry(r, k)
                                                                     : entry(r, k));
        if (leader)
            relation_ids[i] = e.relation;
        if (leader && i < count)
            rows[2 * count + n_negatives + i] = n_entities + e.relation;
    } else if (i - padded < n_negatives << by_degree) {
        const u32 c = i - padded, start = c / (chunk << by_degree) * chunk,
                  j = c % (chunk << by_degree);
        const u32 row =
            j < chunk ? negatives[start + j] : examples[MIN(start + j - chunk, count - 1)].answer;
        const struct use u = use_of(d, entities, row, AS_CANDIDATE, key, 2 * start + j);

        FOR_EACH_COLUMN(k, d->row_width, team)
            candidates[(u64)c * d->row_width + k] = entry(u, k);
        if (leader && j < chunk)
            rows[2 * count + start + j] = row;
    }
}

/* The gradient of the penalty GS_LP by x. Adds its part of the sums to *penalty. */
FUNCTION float lp_slope(const global struct description *d, float x, float *penalty)
{
    float lower = x != 0 && d->lp_power > 0;

    for (u32 p = 1; p < d->lp_power; p++)
        lower *= fabs(x);
    *penalty += d->lp_weight * d->batch_size * lower * fabs(x);
    return d->lp_weight * d->lp_power * (x < 0 ? -lower : lower);
}

/* Likewise for GS_N3, by entry k of a row. */
FUNCTION float n3_slope(const global struct description *d, const global float *row, u32 width,
                        u32 k, float *penalty)
{
    if (d->n3_weight == 0)
        return 0;
    const u32 n = d->hypercomplex ? width / d->parts : width;
    float square = 0;

    for (u32 at = k % n; at < width; at += n)
        square += row[at] * row[at];

    const float slope = d->n3_weight * sqrt(square) * row[k];

    *penalty += d->batch_size * slope * row[k];
    return 3 * slope;
}

/* The gradient by entry j of a part of the relation, as the terms take it. */
FUNCTION float dfactor(const global struct description *d, const global float *anchor,
                       const global float *dq, bool tail, u32 part, u32 j, u32 n)
{
    const global float *head_side = tail ? anchor : dq, *tail_side = tail ? dq : anchor;
    float sum = 0;

    for (const global struct term *t = d->terms; t < d->terms + d->n_terms; t++)
        if (t->relation == part)
            sum += t->factor * head_side[t->head * n + j] * tail_side[t->tail * n + j];
    return sum;
}

FUNCTION float drelation(const global struct description *d, const global float *anchor,
                         const global float *dq, struct use r, bool tail, u32 k)
{
    if (d->composition == TRANSLATION)
        return tail ? dq[k] : -dq[k];
    if (d->composition == LINEAR_MAP)
        return (tail ? anchor : dq)[k / d->width] * (tail ? dq : anchor)[k % d->width];

    const u32 n = d->width / d->parts, part = k / n, j = k % n;

    if (d->relation_form == STORED_ROW)
        return dfactor(d, anchor, dq, tail, part, j, n);

    /* For phases, with u = (cos, sin), this sums u' du'' - u'' du'; otherwise u . du. */
    const bool phases = d->relation_form == PHASES;
    float sum = 0, own = 0;

    for (u32 p = 0; p < d->parts; p++) {
        const float du = dfactor(d, anchor, dq, tail, p, j, n);

        sum += (phases && p == 0 ? -du : du) * factor_of(d, r, phases ? 1 - p : p, j, n);
        own = p == part ? du : own;
    }
    if (phases)
        return 3.14159265f * d->phase_scale * sum;

    const float inverse = inverse_modulus(d, r, j, n);

    return (own - entry(r, k) * inverse * sum) * inverse;
}

/* Entry j of dy P' */
FUNCTION float unproject(const global float *dy, const global float *projection, u32 width, u32 j)
{
    float sum = 0;

    for (u32 k = 0; k < width; k++)
        sum += dy[k] * projection[j * width + k];
    return sum;
}

/* The first teams take an example each, and the others a negative. Without negatives, an example
 * counts in the sums only where its answer is held. */
KERNEL(examples_backward, global float *dentities, global float *entity_squares,
       global float *drelations, global float *relation_squares, global float *terms,
       const global float *dqueries, const global float *danswers, const global float *danchors,
       const global float *dcandidates, const global float *ends,
       const global struct description *d, struct rows entities, struct rows relations,
       struct rows projections, const global struct triple_example *examples,
       const global u32 *rows, u32 count, u32 n_negatives, u32 chunk, bool by_degree, u64 key,
       u32 team)
{
    const u32 i = (u32)TEAM_ID(team), width = d->width, row_width = d->row_width;
    const u32 n = i < count ? i : i - count, start = n - n % chunk;
    const u32 j = i < count ? chunk + n % chunk : n % chunk; /* among the chunk's candidates */
    const global float *dcandidate = dcandidates + (((u64)start << by_degree) + j) * row_width;
    const struct triple_example e = examples[i < count ? i : 0];
    const struct use candidate =
        use_of(d, entities, i >= count && n < n_negatives ? rows[2 * count + n] : 0, AS_CANDIDATE,
               key, 2 * start + j);
    float squares = 0, penalty = 0;

    if (i < count) {
        const global float *dq = dqueries + (u64)i * width, *anchor = ends + (u64)2 * i * width;
        const struct use r = use_of(d, relations, e.relation, AS_RELATION, key, e.tag);

        for (u32 role = AS_ANCHOR; role <= AS_ANSWER; role++) {
            const struct use u = use_of(d, entities, role ? e.answer : e.anchor, role, key, e.tag);
            const global float *dends = role ? danswers : danchors;

            FOR_EACH_COLUMN(k, row_width, team) {
                const global float *projection = row_at(projections, e.relation);
                float g = role           ? 0
                          : d->projected ? unproject(dq, projection, width, k)
                                         : transform(d, dq, r, e.head, k);

                if (dends)
                    g += d->projected ? unproject(dends + (u64)i * width, projection, width, k)
                                      : dends[(u64)i * width + k];
                dentities[(u64)(2 * i + role) * row_width + k] =
                    g * kept(u, k) + n3_slope(d, u.stored, row_width, k, &penalty) +
                    (role && by_degree ? dcandidate[k] * kept(candidate, k) : 0);
            }
        }
        FOR_EACH_COLUMN(k, d->relation_width, team) {
            const float g = drelation(d, anchor, dq, r, !e.head, k) * kept(r, k) +
                            lp_slope(d, r.stored[k], &penalty) +
                            (d->relation_form == PHASES
                                 ? 0
                                 : n3_slope(d, r.stored, d->relation_width, k, &penalty));

            drelations[(u64)i * d->relation_width + k] = g;
            squares += g * g;
        }
    } else if (n < n_negatives) {
        FOR_EACH_COLUMN(k, row_width, team) {
            const float g =
                dcandidate[k] * kept(candidate, k) + lp_slope(d, candidate.stored[k], &penalty);

            dentities[(u64)(2 * count + n) * row_width + k] = g;
            squares += g * g;
        }
    }
    squares = team_sum(shared, team, squares);
    penalty = team_sum(shared, team, penalty);
    if ((THREAD & (team - 1)) == 0 && i < count) {
        relation_squares[i] = squares / d->relation_width;
        terms[(u64)(2 * count + n_negatives + i) * SUMS + SUM_PENALTY] =
            n_negatives || e.answer < entities.n_near ? penalty : 0;
        terms[(u64)2 * i * SUMS + SUM_PENALTY] = terms[(u64)(2 * i + 1) * SUMS + SUM_PENALTY] = 0;
    } else if ((THREAD & (team - 1)) == 0 && n < n_negatives) {
        entity_squares[2 * count + n] = squares / row_width;
        terms[(u64)(2 * count + n) * SUMS + SUM_PENALTY] = penalty;
    }
}

/* A group takes an example. Its projection has one gradient from the answer's score and one from
 * the candidates'. The former's gradients by the two ends are opposite. */
KERNEL(projections_backward, global float *positive, global float *positive_squares,
       global float *negative, global float *negative_squares, const global float *dqueries,
       const global float *danswers, const global float *danchors, const global float *transposed,
       const global struct description *d, struct rows entities,
       const global struct triple_example *examples, u64 key)
{
    const struct triple_example e = examples[GROUP_ID];
    const struct use anchor = use_of(d, entities, e.anchor, AS_ANCHOR, key, e.tag);
    const struct use answer = use_of(d, entities, e.answer, AS_ANSWER, key, e.tag);
    const u32 width = d->width, size = width * d->row_width;
    const u64 first = (u64)GROUP_ID * size;
    float p2 = 0, n2 = 0;

    FOR_EACH_COLUMN(at, size, GROUP) {
        const u32 j = at / width, k = at % width;
        const float danswer = danswers ? danswers[(u64)GROUP_ID * width + k] : 0;
        const float danchor = danchors ? danchors[(u64)GROUP_ID * width + k] : 0;
        const float p = (entry(answer, j) - entry(anchor, j)) * danswer;
        const float n =
            transposed[first + k * d->row_width + j] +
            entry(anchor, j) * (dqueries[(u64)GROUP_ID * width + k] + danchor + danswer);

        positive[first + at] = p;
        negative[first + at] = n;
        p2 += p * p;
        n2 += n * n;
    }
    p2 = team_sum(shared, GROUP, p2);
    n2 = team_sum(shared, GROUP, n2);
    if (THREAD == 0) {
        positive_squares[GROUP_ID] = p2 / size;
        negative_squares[GROUP_ID] = n2 / size;
    }
}

/* A team counts the keys that go before its own. */
KERNEL(order_by_pairs, global u32 *order, const global u32 *keys, u32 n, u32 team)
{
    const u32 i = (u32)TEAM_ID(team), key = keys[MIN(i, n - 1)];
    u32 before = 0;

#pragma unroll 8
    FOR_EACH_COLUMN(j, n, team)
        before += keys[j] < key || (keys[j] == key && j < i);
    before = (u32)team_count(shared, team, before);
    if (i < n && (THREAD & (team - 1)) == 0)
        order[before] = i;
}

/* The first place from `low` on whose use has another key, or a number of `limit` or more. */
FUNCTION u32 end_of_run(const global u32 *keys, const global u32 *order, u32 low, u32 end, u32 key,
                        u64 limit)
{
    for (u32 step = 1; low < end; step *= 2) { /* most runs are short */
        const u32 probe = low + MIN(step, (end - low + 1) / 2) - 1;

        if (keys[order[probe]] == key && order[probe] < limit)
            low = probe + 1;
        else
            end = probe;
    }
    return low;
}

FUNCTION float sum_of_uses(const global float *gradients, u32 width, const global u32 *order,
                           u32 from, u32 to, u32 first)
{
    float sum = 0;

#pragma unroll 8
    for (u32 p = from; p < to; p++)
        sum += gradients[(u64)(order[p] - first) * width];
    return sum;
}

/* The uses [first, first + count) are this table's, and a team takes one of them in sorted order.
 * That of a row's first use updates the row: once for its uses below `second_kind`, and once for
 * the others. The gradient of that first use is overwritten. */
KERNEL(update_used_rows, struct rows table, global float *squares, global float *updates,
       global float *terms, global float *gradients, const global float *mean_squares,
       const global float *deferred, const global struct description *d, const global u32 *keys,
       const global u32 *order, u32 first, u32 count, u64 second_kind, u32 first_key,
       u64 update_width, u32 merging, bool row_wise, float rate, u32 team)
{
    const u32 at = first + MIN((u32)TEAM_ID(team), count - 1), use = order[at], key = keys[use];
    const u32 row = key - first_key, width = table.width, lane = THREAD & (team - 1);
    const bool held = row < table.n_near;
    const bool owner =
        TEAM_ID(team) < count && (at == first || keys[order[at - 1]] != key) && (held || updates);
    const u32 middle = owner ? end_of_run(keys, order, at, first + count, key, second_kind) : at;
    const u32 end = owner ? end_of_run(keys, order, middle, first + count, key, NO_INDEX) : at;
    global float *values = row_at(table, row), *sum = gradients + (u64)(use - first) * width;
    const float before = owner && held && row_wise ? squares[row] : 0;
    float grown = 0, grown_later = 0, penalty = 0;

    FOR_EACH_COLUMN(k, middle > at ? width : 0, team) {
        float g = sum_of_uses(gradients + k, width, order, at, middle, first) +
                  (deferred ? deferred[(u64)use * width + k] : 0);

        if (merging == MERGED_AND_PENALIZED)
            g += lp_slope(d, values[k], &penalty);
        sum[k] = g;
        grown += merging == SEPARATE ? 0 : g * g / width;
    }
    for (u32 p = at + lane; p < end; p += team)
        if (p >= middle)
            grown_later += mean_squares[order[p] - first];
        else if (merging == SEPARATE)
            grown += mean_squares[order[p] - first];
    grown = team_sum(shared, team, grown);
    grown_later = team_sum(shared, team, grown_later);
    penalty = team_sum(shared, team, penalty);

    global float *update = updates + (u64)(row - table.n_near) * update_width;

    FOR_EACH_COLUMN(k, owner ? width : 0, team) {
        const float g = middle > at ? sum[k] : 0,
                    later = sum_of_uses(gradients + k, width, order, middle, end, first);

        if (!held) {
            update[k] = g + later;
            continue;
        }
        const float s = row_wise ? before + grown : squares[(u64)row * width + k] + g * g;
        const float s_later = s + (row_wise ? grown_later : later * later);

        values[k] = values[k] - rate * g / (sqrt(s) + ADAGRAD_EPSILON) -
                    rate * later / (sqrt(s_later) + ADAGRAD_EPSILON);
        if (!row_wise)
            squares[(u64)row * width + k] = s_later;
    }
    if (!owner || lane > 0)
        return;
    if (!held)
        update[width] = grown + grown_later;
    else if (row_wise)
        squares[row] = before + grown + grown_later;
    if (merging == MERGED_AND_PENALIZED && middle > at)
        terms[(u64)use * SUMS + SUM_PENALTY] = penalty;
}

/* A group takes one of the sums. Only the penalty has terms before the examples'. */
KERNEL(add_terms, global double *sums, const global float *terms, u64 count, u64 first_example)
{
    double sum = 0;

#pragma unroll 8
    for (u64 i = (GROUP_ID == SUM_PENALTY ? 0 : first_example) + THREAD; i < count; i += GROUP)
        sum += terms[i * SUMS + GROUP_ID];
    sum = team_sum_double(shared, GROUP, sum);
    if (THREAD == 0)
        sums[GROUP_ID] += sum;
}

/* A team takes an item in sorted order, and that of a row's first applies all of the row's. */
KERNEL(update_rows, global float *values, global float *squares, u32 width,
       const global float *updates, u32 per_row, const global u32 *items, const global u32 *order,
       u32 count, bool row_wise, float rate, u32 team)
{
    const u32 at = MIN((u32)TEAM_ID(team), count - 1), row = items[order[at]];
    const bool owner = TEAM_ID(team) < count && (at == 0 || items[order[at - 1]] != row);
    float s = owner && row_wise ? squares[row] : 0;

    BARRIER();
    for (u32 p = at; owner && p < count && items[order[p]] == row; p++)
        for (u32 u = 0; u < per_row; u++) {
            const global float *g = updates + ((u64)order[p] * per_row + u) * (width + 1);

            s += g[width];
            FOR_EACH_COLUMN(k, width, team)
                values[(u64)row * width + k] -=
                    rate * g[k] /
                    (sqrt(row_wise ? s : (squares[(u64)row * width + k] += g[k] * g[k])) +
                     ADAGRAD_EPSILON);
        }
    if (owner && row_wise && (THREAD & (team - 1)) == 0)
        squares[row] = s;
}
