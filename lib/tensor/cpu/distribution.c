/* With l = log p - log q, the gradients with respect to the logits are: of KL(p || q), p (l - KL)
 * on p's side and q - p on q's; of H(p), -p (log p + H). */
#include "tensor/distribution.h"

#include <math.h>
#include <string.h>

#include "tensor/cpu/cpu.h"

struct row {
    const float *z, *p;
    float *dz, log_sum; /* log p[c] = z[c] - log_sum, unless the classes are independent */
};

/* -log sigmoid(-x) */
static float softplus(float x)
{
    return (x > 0 ? x : 0) + log1pf(expf(-fabsf(x)));
}

/* `scratch` holds two rows. */
static struct row row_of(struct gs_logits x, size_t i, size_t n, bool independent, float sharpness,
                         float *scratch)
{
    const size_t at = (x.items ? x.items[i] : i) * n;
    struct row r = { x.logits + at, scratch, x.dlogits ? x.dlogits + at : NULL, 0 };

    for (size_t c = 0; sharpness != 1 && c < n; c++)
        scratch[n + c] = sharpness * r.z[c];
    r.z = sharpness != 1 ? scratch + n : r.z;
    for (size_t c = 0; independent && c < n; c++)
        scratch[c] = 1 / (1 + expf(-r.z[c]));
    r.log_sum = independent ? 0 : gs_kernel.softmax(scratch, r.z, n);
    return r;
}

static float entropy(struct row r, size_t n, bool independent, float weight)
{
    float sum = 0;

    if (!independent) {
        gs_kernel.head_dots(&sum, r.p, 0, r.z, (struct gs_heads){ 1, n });
        for (size_t c = 0; r.dz && c < n; c++)
            r.dz[c] -= weight * r.p[c] * (r.z[c] - sum);
        return r.log_sum - sum;
    }
    for (size_t c = 0; c < n; c++) {
        sum += softplus(r.z[c]) - r.p[c] * r.z[c];
        if (r.dz)
            r.dz[c] -= weight * r.p[c] * (1 - r.p[c]) * r.z[c] / (float)n;
    }
    return sum / (float)n;
}

static float divergence(struct row p, struct row q, size_t n, bool independent, float weight)
{
    const float terms = independent ? (float)n : 1;
    float sum = 0;

    for (size_t c = 0; c < n; c++)
        sum += p.p[c] * (p.z[c] - p.log_sum - (q.z[c] - q.log_sum)) +
               (independent ? softplus(q.z[c]) - softplus(p.z[c]) : 0);
    for (size_t c = 0; p.dz && c < n; c++) {
        const float l = p.z[c] - p.log_sum - (q.z[c] - q.log_sum);

        p.dz[c] += weight * p.p[c] * (independent ? (1 - p.p[c]) * l / terms : l - sum);
    }
    for (size_t c = 0; q.dz && c < n; c++)
        q.dz[c] += weight * (q.p[c] - p.p[c]) / terms;
    return sum / terms;
}

static int32_t prediction(const struct gs_classify *a, struct row r)
{
    float top = r.z[0], least = 1;
    size_t best = 0;

    for (size_t c = 1; c < a->classes; c++) {
        best = r.z[c] > top ? c : best;
        top = r.z[c] > top ? r.z[c] : top;
    }
    for (size_t c = 0; a->independent && a->confidence > 0 && c < a->classes; c++)
        least = fminf(least, fmaxf(r.p[c], 1 - r.p[c]));
    return (a->independent ? least : r.p[best]) < a->confidence ? -1 : (int32_t)best;
}

/* A short row's softmax is mostly spent on waiting for sums across a vector. So a block of rows is
 * transposed, which gives each row a lane. With d = z - max z, H = log sum e^d - sum d e^d / sum
 * e^d.
 */
enum { BLOCK = 64, FEW_CLASSES = 128 };
static void classify_block(const struct gs_classify *a, size_t first, size_t rows)
{
    const size_t n = a->classes;
    const float most = logf((float)n);
    _Alignas(64) float d[FEW_CLASSES * BLOCK], e[FEW_CLASSES * BLOCK], tops[BLOCK],
        sums[BLOCK] = { 0 }, products[BLOCK] = { 0 };
    uint32_t where[BLOCK] = { 0 };

    gs_kernel.transpose(d, rows, a->p.logits + first * n, n, rows, n);
    for (size_t c = 0; c < n; c++)
        gs_kernel.running_max(tops, where, d + c * rows, (uint32_t)c * BLOCK, rows, c == 0);
    for (size_t c = 0; c < n; c++)
        gs_kernel.axpy(d + c * rows, -1, tops, rows);
    gs_kernel.exp_sum(e, d, n * rows, 0, 1, 1);
    for (size_t c = 0; c < n; c++) {
        gs_kernel.axpy(sums, 1, e + c * rows, rows);
        gs_kernel.hadamard(products, 1, e + c * rows, d + c * rows, rows, true);
    }
    for (size_t i = 0; a->entropy && i < rows; i++)
        a->entropy[first + i] = (logf(sums[i]) - products[i] / sums[i]) / most;
    for (size_t i = 0; a->predictions && i < rows; i++)
        a->predictions[first + i] = 1 / sums[i] < a->confidence ? -1 : (int32_t)(where[i] / BLOCK);
}

static void classify_rows(const struct gs_classify *a, size_t first, size_t rows)
{
    const float most = logf(a->independent ? 2 : (float)a->classes);
    float *scratch = gs_cpu_scratch(a->classes, sizeof *scratch);

    for (size_t i = first; scratch && i < first + rows; i++) {
        const struct row r = row_of((struct gs_logits){ a->p.logits, NULL, a->p.items }, i,
                                    a->classes, a->independent, 1, scratch);
        const float h = a->entropy ? entropy(r, a->classes, a->independent, 0) / most : 0;

        if (a->entropy)
            a->entropy[i] = h < 0 ? 0 : h; /* negative only by rounding; a NaN stays */
        if (a->predictions)
            a->predictions[i] = prediction(a, r);
    }
}

static void classify(const void *arguments, size_t first, size_t rows)
{
    const struct gs_classify *a = arguments;

    if (a->independent || a->p.items || a->classes > FEW_CLASSES)
        classify_rows(a, first, rows);
    else
        for (size_t done = 0; done < rows; done += BLOCK)
            classify_block(a, first + done, gs_min(BLOCK, rows - done));
}
GS_OP_ON_TILES(gs_classify, classify);

static void information_loss(const void *arguments, size_t first, size_t rows)
{
    const struct gs_information_loss *a = arguments;
    const size_t n = a->classes;
    float *scratch = gs_cpu_scratch(3 * n, sizeof *scratch);

    for (size_t i = first; scratch && i < first + rows; i++) {
        const float w = a->losses[i] = a->weights[i];

        if (w == 0)
            continue;
        const struct row p = row_of(a->p, i, n, a->independent, a->sharpness, scratch + n);

        a->losses[i] *= a->q.logits ? divergence(p, row_of(a->q, i, n, a->independent, 1, scratch),
                                                 n, a->independent, w * a->scale)
                                    : entropy(p, n, a->independent, w * a->scale);
    }
}
GS_OP_ON_TILES(gs_information_loss, information_loss);

static void squared_difference(const void *arguments, size_t first, size_t rows)
{
    const struct gs_squared_difference *a = arguments;
    const size_t n = a->width;

    for (size_t i = first; i < first + rows; i++) {
        const size_t p = (a->p.items ? a->p.items[i] : i) * n,
                     q = (a->q.items ? a->q.items[i] : i) * n;
        const float w = (a->weights ? a->weights[i] : 1) / (float)n;
        float sum = 0;

        for (size_t c = 0; c < n; c++) {
            const float difference = a->p.logits[p + c] - a->q.logits[q + c];

            sum += difference * difference;
            if (a->p.dlogits)
                a->p.dlogits[p + c] += 2 * w * a->scale * difference;
            if (a->q.dlogits)
                a->q.dlogits[q + c] -= 2 * w * a->scale * difference;
        }
        a->losses[i] = w * sum;
    }
}
GS_OP_ON_TILES(gs_squared_difference, squared_difference);

static void count_classes(const void *arguments)
{
    const struct gs_count_classes *a = arguments;

    memset(a->counts, 0, a->classes * sizeof *a->counts);
    for (size_t i = 0; i < a->rows; i++)
        if (a->labels[i] >= 0)
            a->counts[a->labels[i]]++;
}
GS_OP_ON_ALL(gs_count_classes, count_classes);

static void limit_classes(const void *arguments)
{
    const struct gs_limit_classes *a = arguments;
    double total = 0;

    for (size_t c = 0; a->counts && c < a->classes; c++)
        total += (double)a->counts[c];
    for (size_t i = 0; i < a->rows; i++) {
        const int32_t c = a->labels[i];
        const double ratio = c >= 0 && a->counts ? a->limits[c] * total / (double)a->counts[c] : 1;

        a->labelled[i] = c >= 0;
        a->weights[i] = c >= 0 ? (float)fmin(1, ratio * ratio) : 0;
    }
}
GS_OP_ON_ALL(gs_limit_classes, limit_classes);
