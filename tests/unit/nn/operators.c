/* Every operator's gradients against finite differences, alone and in the patterns that are fused.
 *
 * A case is nodes between semicolons, each an operator with its inputs and attributes:
 *     2x3  a parameter of that shape        +2x3  one that is positive      1.   a scalar one
 *     [1,2]  constant integers              #1  one without axes            (0.5)  a real constant
 *     $2  the case's second input or output, counting both                  -  an absent input
 *     name=1,2 or name=text  an attribute   >3  so many outputs, of which the last is the case's
 * After a bar comes the output's shape, and after another the steps that are left after fusion. */
#include <ctype.h>
#include <stdio.h>

#include "nn/ops/table.h"
#include "nn/workspace.h"
#include "support/check.h"
#include "tensor/product.h"

static const char *const cases[] = {
    "Abs 2x3 | 2x3",
    "Add 2x1x3 4x1 | 2x4x3",
    "Add 40x70 70; Add 40x1 $3 | 40x70",
    "Cast 2x3 to=1 | 2x3",
    "CastLike 2x3 (1) | 2x3",
    "Celu 2x3 alpha=2 | 2x3",
    "Clip 4x5 (-0.5) (0.5) | 4x5",
    "Clip +4x5 1. +1. | 4x5",
    "Cos 7 | 7",
    "Div 2x3 +3 | 2x3",
    "Elu 2x5 alpha=0.5 | 2x5",
    "Erf 7 | 7",
    "Exp 7 | 7",
    "Gelu 19 | 19",
    "Gelu 19 approximate=tanh | 19",
    "HardSigmoid 19 alpha=0.9 | 19",
    "Mul 29 (4); HardSwish $3 | 29",
    "LeakyRelu 19 alpha=0.2 | 19",
    "Log +7 | 7",
    "Max 4x5 5 4x1 | 4x5",
    "Mean 2x3 3 1. | 2x3",
    "Min 4x5 4x5 | 4x5",
    "Mish 7 | 7",
    "Mul 9 (5); Mod $3 +9 fmod=1 | 9",
    "Mul 9 (5); Mod $3 +9 | 9",
    "Mul 2x3 $1 | 2x3",
    "Neg 7 | 7",
    "Pow +2x3 3 | 2x3",
    "Pow 2x3 (3) | 2x3",
    "PRelu 2x3x4 3x1 | 2x3x4",
    "Reciprocal +7 | 7",
    "Relu 19 | 19",
    "Selu 19 | 19",
    "Sigmoid 19 | 19",
    "Sin 7 | 7",
    "Softplus 7 | 7",
    "Softsign 7 | 7",
    "Sqrt +7 | 7",
    "Sub 3 2x3 | 2x3",
    "Sum 2x3 3 $1 | 2x3",
    "Tan 7 | 7",
    "Tanh 19 | 19",
    "Less 4x5 5; Where $3 $1 4x1; Add $5 $2 | 4x5",

    /* These pass no gradient on, so the parameter's comes from the product alone. */
    "Ceil 9; Floor $1; Round $1; Sign $1; Sum $2 $3 $4 $5; Mul $6 $1 | 9",
    "Greater 9 (0); GreaterOrEqual $1 (0.5); Xor $3 $5; Where $6 $1 (2) | 9",
    "LessOrEqual 9 (-0.5); Less (0) $1; Or $3 $5; Where $6 $1 (2) | 9",
    "IsNaN 9; IsInf $1; Equal $2 $3; Not $2; And $4 $5; Cast $6 to=1; Mul $7 $1 | 9",
    "ArgMax 4x5 axis=1 keepdims=0; Gather $1 $2 axis=1 | 4x4",
    "ArgMin 4x5 axis=0 keepdims=0; Gather $1 $2 | 5x5",

    /* Arithmetic on shapes leaves no step. */
    "Relu 2x3x4; Shape $2; Gather $3 [0]; Concat $5 [-1] axis=0; Reshape $2 $7 | 2x12 | 1",
    "Shape 2x3; ConstantOfShape $2 value=2; Size $1; Cast $4 to=1; Div $3 $5; Mul $1 $6 | 2x3 | 1",

    "Concat 2x3 2x1 $1 axis=-1 | 2x7",
    "Expand 3x1 [2,1,4] | 2x3x4",
    "Transpose 2x3x4 perm=1,2,0; Flatten $2 axis=2 | 12x2",
    "Identity 2x3 | 2x3",
    "Transpose 2x3x4; Reshape $2 [0,-1] | 4x6",
    "Slice 5x6 [1,-1] [9,0] [0,1] [2,-2] | 2x3",
    "Slice 4x6 [1] [4] [1]; Slice $1 [2] [5] [1]; Mul $5 $9 | 4x3",
    "Split 2x7 [3,4] axis=1 >2 | 2x4",
    "Split 7x2 >3; Mul $2 $3 | 3x2",
    "Squeeze 2x1x3; Unsqueeze $2 [0,-1] | 1x2x3x1",
    "gs.Image 2x24 shape=2,3,4 | 2x2x3x4",
    "Gather 3x4x2 [1,-1,1] axis=1 | 3x3x2",
    "Gather 3x4 #-1 axis=1 | 3",
    "gs.Rows 4x3 [3,-1,3,0] | 4x3",
    "Dropout 5x9 (0.3) | 5x9",
    "Transpose 5x9; Relu $2; Dropout $3 (0.3); Tanh $5 | 9x5 | 3",

    "Gemm 4x3 5x4 3x1 transA=1 transB=1 alpha=0.5 beta=2 | 3x5",
    "Transpose 5x4; MatMul 2x3x4 $2; Add 5 $4 | 2x3x5 | 1",
    "Gemm 3x45 9x45 9 transB=1; Relu $4; Dropout $5 (0.5) | 3x9 | 2",
    "MatMul 2x1x3x4 3x4x2 | 2x3x3x2",
    "MatMul 2x2x2x3x4 2x2x2x4x2 | 2x2x2x3x2",
    "MatMul 4 2x4x3 | 2x3",
    "MatMul 2x3x4 4 | 2x3",
    "Transpose 2x5x3x4 perm=0,2,1,3; Transpose $1 perm=0,2,3,1; MatMul $2 $3 | 2x3x5x5 | 1",

    "Conv 2x3x6x5 4x3x3x2 4 strides=2,1 pads=1,0,2,1 dilations=1,2 | 2x4x4x4",
    "Conv 2x4x5x5 6x2x3x3 6 group=2 auto_pad=SAME_UPPER | 2x6x5x5",
    "Conv 2x11x6x6 11x1x3x3 11 group=11 strides=2,2 pads=1,1,1,1 | 2x11x3x3",
    "Conv 2x3x5x5 6x1x2x2 group=3 dilations=2,2 | 2x6x3x3",
    "Conv 2x3x5x5 4x3x1x1 4 strides=2,2 | 2x4x3x3",
    "Conv 2x3x9 4x3x3 4 dilations=3 pads=6,0 | 2x4x9",
    "Conv 2x2x4x3x3 4x1x2x2x2 4 group=2 pads=1,0,0,0,1,0 strides=2,1,1 | 2x4x2x3x2",
    "Conv 2x11x6x6 3x11x3x3 3; Relu $4; MaxPool $5 kernel_shape=2,2 strides=2,2 | 2x3x2x2 | 4",
    "MaxPool 2x3x6x5 kernel_shape=3,2 strides=2,2 ceil_mode=1 dilations=1,2 | 2x3x3x2",
    "MaxPool 2x3x7 kernel_shape=2 strides=2 pads=1,1 | 2x3x4",
    "MaxPool 1x2x4x4x4 kernel_shape=2,2,2 strides=2,2,1 | 1x2x2x2x3",
    "AveragePool 2x3x5x5 kernel_shape=3,3 strides=2,2 pads=1,1,1,1 | 2x3x3x3",
    "AveragePool 1x2x4x3x3 kernel_shape=2,2,2 count_include_pad=1 pads=1,0,0,0,0,1 | 1x2x4x2x3",
    "GlobalAveragePool 2x3x4x2 | 2x3x1x1",
    "GlobalMaxPool 2x3x4 | 2x3x1",

    "BatchNormalization 3x5x2x2 5 5 [0,0,0,0,0] [1,1,1,1,1] training_mode=1 | 3x5x2x2",
    "BatchNormalization 3x5x2 5 5 5 +5 | 3x5x2",
    "GroupNormalization 2x6x3 3 6 num_groups=3 | 2x6x3",
    "InstanceNormalization 2x3x4x2 3 3 | 2x3x4x2",
    ("Conv 2x2x4x4 4x2x2x2; Reshape $3 [0,2,-1]; Cast [1,1] to=1; Cast [0,0] to=1; "
     "InstanceNormalization $5 $7 $9; "
     "Shape $3; Reshape $10 $11; Mul $12 4x1x1; Add $14 4x1x1 | 2x4x3x3 | 4"),
    "LayerNormalization 2x3x19 19 19 | 2x3x19",
    "LayerNormalization 2x3x4 4 axis=1 | 2x3x4",
    "Softmax 2x3x4 axis=1 | 2x3x4",
    "LogSoftmax 3x19 | 3x19",
    "Div 19 (1.4142135); Erf $3; Add $4 (1); Mul $1 $6; Mul $7 (0.5) | 19 | 1",
    ("Mul 19 (0.5); Pow $1 (3); Mul $5 (0.044715); Add $1 $7; Mul $8 (0.7978846); Tanh $10; "
     "Add $11 (1); Mul $3 $13 | 19 | 1"),
    ("Mul 19 $1; Mul $1 $2; Mul (0.044715) $3; Add $1 $5; Mul (0.7978846) $6; Tanh $8; "
     "Add (1) $9; Mul $1 $11; Mul (0.5) $12 | 19 | 1"),
    "Sigmoid 19; Mul $1 $2 | 19 | 1",

    "ReduceL1 3x4 [1] | 3x1",
    "ReduceL2 3x4 axes=0 | 1x4",
    "ReduceLogSum +3x4 [1] | 3x1",
    "ReduceLogSumExp 3x4 [1] | 3x1",
    "ReduceMax 2x3x4 [0,2] keepdims=0 | 3",
    "ReduceMean 2x3x4 [-1,0] | 1x3x1",
    "ReduceMin 2x3x4 [1] | 2x1x4",
    "ReduceProd +2x5 [1] | 2x1",
    "ReduceSum 2x3x4 | 1x1x1",
    "ReduceSumSquare 3x4 [0] | 1x4",

    "LSTM 3x2x4 2x12x4 2x12x3 2x24 direction=bidirectional | 3x2x2x3",
    "LSTM 3x2x4 1x12x4 1x12x3 1x24 [3,1] 1x2x3 1x2x3 1x9 direction=reverse >3 | 1x2x3",
    "GRU 2x3x4 1x9x4 1x9x3 1x18 linear_before_reset=1 layout=1 >2 | 2x1x3",
    "GRU 3x2x4 2x9x4 2x9x3 - - 2x2x3 direction=bidirectional | 3x2x2x3",
    "RNN 3x2x4 1x3x4 1x3x3 1x6 activations=Softplus | 3x1x2x3",

    "Einsum 2x3x4 2x5x4 equation=bqd,bkd->bqk | 2x3x5",
    "Einsum 2x3x3 1x3x4 4x5 equation=...ii,...ij,jk | 2x5",
    "Einsum 3x2 4 equation=ab,c->ca | 4x3",
    "Pad 2x3x4 [0,2,-1,0,0,3] 1. | 2x5x6",
    "Pad 2x4 [3,2] - [1] mode=reflect | 2x9",
    "Tile 2x3 [2,3] | 4x9",
    "CumSum 2x7 #1 exclusive=1 reverse=1 | 2x7",
    "Resize 1x2x3x4 - - [1,2,5,3] mode=linear | 1x2x5x3",
    "Resize 1x2x3x4 - [2] axes=2 | 1x2x6x4",
    "Resize 2x9 - - [2,4] mode=cubic antialias=1 | 2x4",
    "DepthToSpace 1x8x2x3 blocksize=2 mode=CRD; SpaceToDepth $2 blocksize=2 | 1x8x2x3",
    "ConvTranspose 2x4x3x2 4x3x3x2 6 group=2 strides=2,1 pads=1,0,0,1 output_padding=1,0 | 2x6x7x2",
    "ConvTranspose 1x2x3 2x2x2 dilations=3 | 1x2x6",
    "Reshape [2,0,-1,1] [2,2]; GatherElements 2x3 $3 axis=1 | 2x2",
    "Reshape [2,0] [2,1]; GatherND 2x3x4 $3 batch_dims=1 | 2x4",
    "Reshape [2,0] [2,1]; ScatterND 3x4 $3 2x4 | 3x4",
    "Reshape [2,2] [1,2]; ScatterElements 2x3 $3 1x2 axis=1 reduction=add | 2x3",
    "Range #0 #5 #2; OneHot $4 #6 2 axis=0 | 6x3",
    "Trilu 2x3x4 #1 upper=0 | 2x3x4",
    "gs.SqueezeIf 3x1x4 #1 axes=1; gs.SplitAt $3 #-1 #3 axis=1 | 3x1",
    "gs.Bernoulli 4x5 (0.6); Mul $1 $3 | 4x5",

    "Tanh 3x4x5; Dropout $2 (0.3); Gather $4 #2 axis=1 | 3x5",
};

/* Cases that read only a part of what their nodes compute. After the second bar come the entries
 * that the steps still write as their first outputs, copies included. */
static const char *const cropped[] = {
    "Tanh 3x4x5; Add $2 4x1; Gather $4 #2 axis=1 | 3x5 | 45",
    "Tanh 6x2x3; Slice $2 [2] [4] | 2x2x3 | 24",
    "Transpose 3x4x2; Tanh $2; Gather $3 #-1 axis=1 | 2x3 | 12",
    "Tanh 2x8; Gather $2 #1 axis=1; Gather $2 #3 axis=1; Mul $4 $6 | 2 | 8",
    "Tanh 4x4; Gather $2 #1 axis=0; Gather $2 #1 axis=1; Mul $4 $6 | 4 | 20",
    "MatMul 2x6x3 3x4; Add $3 4; Slice $5 [1] [3] [1] | 2x2x4 | 44",
    "MatMul 5x3 3x4; Gather $3 #1 axis=1 | 5 | 25",
    "Softmax 2x4x5; Gather $2 #3 axis=1 | 2x5 | 30",
    "Softmax 2x4x5; Gather $2 #3 axis=2 | 2x4 | 48",
    "LayerNormalization 2x4x5 5 5; Gather $4 #0 axis=1 | 2x5 | 30",
    "BatchNormalization 4x3 3 3 [0,0,0] [1,1,1] training_mode=1; Gather $6 #1 | 3 | 15",
    "Mul 2x4x5 $1; ReduceMean $2 [2]; Sqrt $4; Div $1 $5; Gather $6 #1 axis=1 | 2x5 | 34",
    ("Tanh 2x4x6; MatMul $2 6x6; Reshape $4 [2,4,2,3]; Transpose $6 perm=0,2,1,3; "
     "Reshape $2 $5; Transpose $8 perm=0,2,3,1; Transpose $8 perm=0,2,1,3; MatMul $7 $9; "
     "Softmax $11; MatMul $12 $10; Transpose $13 perm=0,2,1,3; Reshape $14 [2,4,6]; Add $16 $2; "
     "Gather $17 #0 axis=1 | 2x6 | 156"),
};

enum { MOST = 32 };

struct trial {
    struct gs_net net;
    struct gs_workspace work;
    uint32_t listed[MOST], n_listed;
    bool positive[MOST];
    float *weights;
};

static size_t read_numbers(const char *text, double *values)
{
    size_t count = 0;

    for (char *end; *text == '-' || isdigit(*text); text = end + (*end != 0))
        values[count++] = strtod(text, &end);
    return count;
}

static struct gs_shape read_shape(const char *text)
{
    struct gs_shape shape = { 0 };

    for (char *end; isdigit(*text) && !strchr(text, '.'); text = end + (*end == 'x'))
        shape.dims[shape.rank++] = strtoul(text, &end, 10);
    return shape;
}

static uint32_t add_input(struct trial *t, const char *word)
{
    const bool constant = strchr("[#(", *word);
    double numbers[MOST];
    float values[MOST];
    uint32_t variable;

    if (*word == '$' || *word == '-')
        return *word == '$' ? t->listed[strtoul(word + 1, NULL, 10) - 1] : 0;
    if (constant) {
        const size_t count = read_numbers(word + 1, numbers);

        for (size_t i = 0; i < count; i++)
            values[i] = (float)numbers[i];
        variable = gs_net_add_constant(&t->net, *word == '(' ? GS_FLOAT : GS_INTEGER,
                                       (struct gs_shape){ *word == '[', { count } }, values, &err);
    } else {
        t->positive[t->net.params.count] = *word == '+';
        variable =
            gs_net_add_parameter(&t->net, word, read_shape(word + (*word == '+')),
                                 (struct gs_initializer){ GS_INIT_UNIFORM, .scale = 1 }, &err);
    }
    must(variable ? 0 : -1);
    return t->listed[t->n_listed++] = variable;
}

static void add_node(struct trial *t, char *text)
{
    uint32_t inputs[MOST];
    struct gs_attribute attributes[MOST];
    double numbers[MOST][GS_MAX_RANK];
    struct gs_node node = { gs_operator_named(strtok(text, " ")), .n_outputs = 1, .inputs = inputs,
                            .attributes = attributes };

    assert_non_null(node.op);
    for (char *word, *value; (word = strtok(NULL, " "));)
        if ((value = strchr(word, '='))) {
            const size_t i = node.n_attributes++;

            *value++ = 0;
            attributes[i] =
                (struct gs_attribute){ word, read_numbers(value, numbers[i]), numbers[i], value };
        } else if (*word == '>') {
            node.n_outputs = strtoul(word + 1, NULL, 10);
        } else {
            inputs[node.n_inputs++] = add_input(t, word);
        }

    const uint32_t first = gs_net_add_node(&t->net, node, &err);

    must(first ? 0 : -1);
    for (uint32_t i = 0; i < node.n_outputs; i++)
        t->net.output = t->listed[t->n_listed++] = first + i;
}

static float mixture(size_t i)
{
    return (float)(2 * gs_uniform(gs_random(3, i)) - 1);
}

/* A fixed mixture of the outputs, whose gradient is the mixture itself. */
static double objective(struct trial *t)
{
    static const uint64_t key = 5;
    static const struct gs_net_input batch = { .training = true, .dropout = true, .key = &key };
    double sum = 0;

    must(gs_net_forward(&t->net, &t->work, t->weights, &batch, &err));
    for (size_t i = 0; i < gs_value_count(&t->work.plan->output); i++)
        sum += (double)t->work.logits[i] * mixture(i);
    return sum;
}

static void backward(struct trial *t, float *gradients, struct gs_lookups *lookups)
{
    (void)objective(t);
    for (size_t i = 0; i < gs_value_count(&t->work.plan->output); i++)
        t->work.dlogits[i] = mixture(i);
    gs_net_backward(&t->work, gradients, lookups);
}

/* At a kink the two sides' slopes differ, and the entry is passed over. */
static void check_tensor(struct trial *t, const struct gs_tensor *tensor, const float *gradients,
                         double centre)
{
    const uint64_t count = gs_tensor_floats(tensor), tries = gs_min(count, 60);
    const struct gs_permutation order = gs_permutation(1, count);
    const float step = 0x1p-8F;
    uint64_t smooth = 0;

    for (uint64_t n = 0; n < tries; n++) {
        const uint64_t j = tensor->offset + gs_permute(&order, n);
        const float value = t->weights[j];
        double slopes[2];

        for (int side = 0; side < 2; side++) {
            t->weights[j] = value + (side ? step : -step);
            slopes[side] = (objective(t) - centre) / (side ? step : -step);
        }
        t->weights[j] = value;

        const double slope = (slopes[0] + slopes[1]) / 2, bound = 2e-3 * (1 + fabs(slope));

        if (fabs(slopes[0] - slopes[1]) > 10 * bound)
            continue;
        check(fabs(gradients[j] - slope) <= bound + fabs(slopes[0] - slopes[1]) / 2,
              "%s: %g, not %g", tensor->name, gradients[j], slope);
        smooth++;
    }
    check(4 * smooth >= 3 * tries, "%s was hardly tested", tensor->name);
}

/* The output must be that of the plan as it was traced. */
static void check_output(struct trial *t)
{
    struct gs_workspace *whole = allocate(1, sizeof *whole);
    const struct gs_plan *p = t->work.plan;

    must(gs_net_trace(&t->net, whole->plans, t->work.batch, &err));
    must(gs_plan_memory(whole->plans, &err));
    for (uint32_t i = 1; i <= whole->plans->n_storages; i++)
        whole->plans->storages.at[i].uploaded = whole->plans->storages.at[i].known;
    whole->plans->ready = true;
    must(gs_net_forward(&t->net, whole, t->weights, t->work.batch, &err));
    for (size_t i = 0; i < gs_value_count(&p->output); i++)
        assert_near(t->work.logits[i], whole->logits[i], 1e-6);
    gs_workspace_free(whole);
    free(whole);
}

static void check_steps(struct trial *t, size_t steps)
{
    check_output(t);
    assert_int_equal(t->work.plan->n_steps, steps);
}

static void check_crops(struct trial *t, size_t entries)
{
    size_t written = 0;

    check_output(t);
    for (uint32_t i = 0; i < t->work.plan->n_steps; i++)
        written += gs_value_places(t->work.plan->steps.at[i].y);
    assert_int_equal(written, entries);
}

/* A clipped step must be that along the dense gradient, whatever the tables' other rows held. */
static void check_lookups(struct trial *t, size_t tables)
{
    const struct gs_params *params = &t->net.params;
    float *w[2];
    double totals[2][2] = { 0 };

    for (size_t sparse = 0; sparse < 2; sparse++) {
        struct gs_lookups lookups = { 0 };
        float *g = allocate(params->size, sizeof *g);

        w[sparse] = memcpy(allocate(params->size, sizeof *g), t->weights, params->size * sizeof *g);
        for (const struct gs_tensor *x = params->tensors.at; x < params->tensors.at + params->count;
             x++)
            gs_fill_uniform(g + x->offset, gs_tensor_floats(x), 100, 6);
        backward(t, g, sparse ? &lookups : NULL);
        assert_int_equal(lookups.count, sparse * tables);

        const struct gs_clip_norm clip = { params->size, g, 0.5, totals[sparse] };

        if (sparse)
            GS_RUN(gs_sparse_descent, clip, w[1], 0.25F, &lookups);
        else
            gs_backend->run(&gs_clip_norm_op, &clip);
        for (size_t i = 0; !sparse && i < params->size; i++)
            w[0][i] -= 0.25F * g[i];
        free(g);
    }
    for (size_t i = 0; i < params->size; i++)
        assert_near(w[1][i], w[0][i], 2e-7);
    assert_near(totals[1][0], totals[0][0], 1e-6);
    assert_near(totals[1][1], 0.25, 1e-6);
    free(w[0]);
    free(w[1]);
}

/* `check_plan` is given the number after the second bar. */
static void run_case(const char *text, void (*check_plan)(struct trial *, size_t))
{
    char *copy = strdup(text), *rest = copy, *nodes = strsep(&rest, "|");
    const struct gs_shape shape = read_shape(strsep(&rest, "|") + 1);
    struct trial *t = allocate(1, sizeof *t);
    const struct gs_params *params = &t->net.params;
    double size = 0;

    while (nodes)
        add_node(t, strsep(&nodes, ";"));

    float *gradients = allocate(params->size, sizeof *gradients);

    t->weights = allocate(params->size, sizeof *t->weights);
    must(gs_net_init(&t->net, t->weights, false, 1, &err));
    for (size_t i = 0; i < params->count; i++)
        for (size_t j = 0; t->positive[i] && j < gs_tensor_floats(&params->tensors.at[i]); j++)
            t->weights[params->tensors.at[i].offset + j] =
                1 + t->weights[params->tensors.at[i].offset + j] / 2;

    const double centre = objective(t);

    assert_int_equal(t->work.plan->output.rank, shape.rank);
    assert_memory_equal(t->work.plan->output.dims, shape.dims, shape.rank * sizeof *shape.dims);
    if (rest)
        check_plan(t, strtoul(rest, NULL, 10));
    gs_fill_uniform(gradients, params->size, 100, 6); /* which must be overwritten */
    backward(t, gradients, NULL);
    for (size_t i = 0; i < params->count; i++) {
        check_tensor(t, &params->tensors.at[i], gradients, centre);
        for (size_t j = 0; j < gs_tensor_floats(&params->tensors.at[i]); j++)
            size += fabsf(gradients[params->tensors.at[i].offset + j]);
    }
    check(size > 0.01, "there is no gradient");
    free(gradients);
    free(t->weights);
    gs_workspace_free(&t->work);
    gs_net_free(&t->net);
    free(t);
    free(copy);
}

static void gradients_match(void **state)
{
    run_case(*state, check_steps);
}

static void crops_change_no_result(void **state)
{
    run_case(*state, check_crops);
}

static void sparse_gradients_give_the_same_step(void **state)
{
    (void)state;
    run_case("Gather 70x3 [69,2,69,64]; gs.Rows 20x3 [0,-1,5,5]; Mul $3 $6; Add $7 3 | "
             "4x3 | 2",
             check_lookups);
    /* The indices are computed, and the arena could reuse their place. */
    run_case("ArgMax 2x9 axis=1 keepdims=0; Gather 9x40 $2; Tanh $4; MatMul 3x2 $5 | 3x40 | 1",
             check_lookups);
    /* A tied table has a dense gradient. */
    run_case("Gather 12x3 [1,7]; Gemm $3 $1 transB=1 | 2x12 | 0", check_lookups);
}

static bool has_case(const char *name)
{
    for (size_t i = 0; i < GS_COUNT(cases); i++)
        for (const char *at = cases[i]; (at = strstr(at, name)); at++)
            if ((at == cases[i] || at[-1] == ' ') && at[strlen(name)] == ' ')
                return true;
    return strcmp(name, "gs.LSTM") == 0 || strcmp(name, "gs.GRU") == 0; /* layers.c packs tokens */
}

static void every_operator_has_a_case(void **state)
{
    (void)state;
    for (size_t f = 0; gs_operator_families[f]; f++)
        for (const struct gs_operator *op = gs_operator_families[f]; op->name; op++)
            check(has_case(op->name), "no case has the operator %s", op->name);
}

int main(void)
{
    struct CMUnitTest tests[2 + GS_COUNT(cases) + GS_COUNT(cropped)] = {
        cmocka_unit_test(every_operator_has_a_case),
        cmocka_unit_test(sparse_gradients_give_the_same_step)
    };

    for (size_t i = 0; i < GS_COUNT(cases); i++)
        tests[2 + i] =
            (struct CMUnitTest){ cases[i], gradients_match, .initial_state = (void *)cases[i] };
    for (size_t i = 0; i < GS_COUNT(cropped); i++)
        tests[2 + GS_COUNT(cases) + i] = (struct CMUnitTest){ cropped[i], crops_change_no_result,
                                                              .initial_state = (void *)cropped[i] };
    return gs_backend_open(NULL, &err) < 0 || gs_products_init(&err) < 0 ||
           cmocka_run_group_tests(tests, NULL, NULL);
}
