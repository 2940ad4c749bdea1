#include "kernel/multiply.h"

#include "base/memory.h"
#include "kernel/gemm.h"
#include "kernel/onednn.h"

enum {
    BLOCK = GS_ONEDNN_SIDE, /* the side of the blocks that are rounded at a time */
    THIN = 32,              /* rows or columns of c */
    SMALL = 1 << 13,        /* entries of the matrix that a thin product keeps in cache */
    SKIPPABLE = 40          /* columns from which a row of b costs more to multiply than to find */
};

/* The same product for a kernel that knows no bias. */
static struct gs_product bias_first(struct gs_product p)
{
    for (size_t i = 0; p.bias && i < p.m; i++)
        memcpy(p.c + i * p.stride, p.bias, p.n * sizeof *p.c);
    p.add |= p.bias != NULL;
    p.bias = NULL;
    return p;
}

/* For a thin product, copying the operands takes as long as the multiplying, and the thin kernel
 * does without. The blocked kernel copies less than OpenBLAS, and does not rely on its knowing the
 * processor. */
static void in_floats(const struct gs_product *p)
{
    const bool vectors = gs_kernel.blocked_product, own = vectors && p->stride == p->n;

    if (own && p->b.transposed && p->n <= THIN && p->n * p->k <= SMALL) {
        float transposed[SMALL];

        gs_kernel.transpose(transposed, p->n, p->b.at, p->b.stride, p->n, p->k);
        gs_kernel.thin_product(p->c, p->a, transposed, p->m, p->n, p->k, bias_first(*p).add, NULL);
    } else if (own && !p->b.transposed && p->b.stride == p->n && p->m <= THIN &&
               p->m * p->n <= SMALL) {
        gs_kernel.thin_product(p->c, p->a, p->b.at, p->m, p->n, p->k, bias_first(*p).add, NULL);
    } else if (vectors) {
        gs_kernel.blocked_product(p);
    } else {
        gs_gemm(p->c, p->stride, p->a, p->b, p->m, p->n, p->k, bias_first(*p).add);
    }
}

static struct gs_operand rounded(float *copy, struct gs_operand x, size_t rows, size_t columns)
{
    const size_t lines = x.transposed ? columns : rows, length = x.transposed ? rows : columns;

    if (x.stride == length)
        gs_kernel.round_to_bf16(copy, x.at, lines * length);
    for (size_t i = 0; x.stride != length && i < lines; i++)
        gs_kernel.round_to_bf16(copy + i * length, x.at + i * x.stride, length);
    return (struct gs_operand){ copy, length, x.transposed };
}

/* Without instructions for it, bfloat16 is float32 on rounded copies. */
static void in_bfloat16(const struct gs_product *p)
{
    _Alignas(64) float a[BLOCK * BLOCK], b[BLOCK * BLOCK];
    const bool fast = gs_onednn_is_fast();
    struct gs_product block = *p;

    for (size_t i = 0; i < p->m; i += BLOCK)
        for (size_t l = 0; l < p->k; l += BLOCK) {
            block.m = gs_min(BLOCK, p->m - i);
            block.k = gs_min(BLOCK, p->k - l);
            block.add = p->add || l > 0;
            block.a = gs_operand_from(p->a, i, l);
            for (size_t j = 0; j < p->n; j += BLOCK) {
                block.c = p->c + i * p->stride + j;
                block.n = gs_min(BLOCK, p->n - j);
                block.b = gs_operand_from(p->b, l, j);
                if (fast && gs_onednn_product(&block))
                    continue;
                if (block.a.at != a)
                    block.a = rounded(a, block.a, block.m, block.k);
                block.b = rounded(b, block.b, block.k, block.n);
                in_floats(&block);
            }
        }
}

void gs_multiply(const struct gs_product *p, bool sparse_a)
{
    const bool skips = sparse_a && p->n >= SKIPPABLE && strcmp(gs_kernel.isa, "portable") != 0;

    if (!skips && p->precision == GS_FLOAT32) {
        in_floats(p);
        return;
    }

    const struct gs_product plain = bias_first(*p);

    if (skips)
        gs_kernel.zero_skipping_product(&plain);
    else
        in_bfloat16(&plain);
}
