/* Every layer's backward pass against finite differences of its forward pass. */
#include "nn/arch.h"
#include "nn/workspace.h"
#include "support/check.h"
#include "tensor/product.h"

struct example {
    const char *layers;
    struct gs_problem problem;
};

struct trial {
    struct gs_net net;
    struct gs_workspace work;
    struct gs_net_input input;
    float *weights, *x, *mixture;
    size_t outputs;
};

enum { SAMPLES = 3, ROWS = 9, CLASSES = 4, TOKENS = 6, PER_TENSOR = 40 };

/* A fixed mixture of the logits, whose gradient is the mixture itself. */
static double objective(struct trial *t)
{
    double sum = 0;

    must(gs_net_forward(&t->net, &t->work, t->weights, &t->input, &err));
    for (size_t i = 0; i < t->outputs; i++)
        sum += (double)t->work.logits[i] * t->mixture[i];
    return sum;
}

static void set_up(struct trial *t, const struct example *e)
{
    static const uint32_t step_starts[] = { 0, 3, 6, 8, ROWS };
    static const float last[] = { 8, 7, 5 }, before[] = { -1, -1, -1, 0, 1, 2, 3, 4, 6 };
    static const uint64_t key = 5;
    const uint32_t outputs = e->problem.task == GS_CLASSIFY ? SAMPLES : ROWS;
    size_t width = 1;

    must(gs_arch_build(&t->net, e->layers, &e->problem, &err));
    for (uint32_t d = 0; d < e->problem.dims; d++)
        width *= e->problem.shape[d];
    t->outputs = (size_t)t->net.problem.classes * outputs;
    t->weights = allocate(t->net.params.size, sizeof(float));
    t->mixture = allocate(t->outputs, sizeof(float));
    t->x = allocate(ROWS * width, sizeof(float));
    must(gs_net_init(&t->net, t->weights, false, 1, &err));
    gs_add_normal(t->weights, t->net.params.size, t->net.reads_tokens ? 0.3 : 0.1,
                  2); /* some scales start at zero */
    gs_fill_uniform(t->mixture, t->outputs, 1, 3);
    gs_fill_uniform(t->x, ROWS * width, 1, 4);
    t->input = (struct gs_net_input){ .x = t->x,
                                      .samples = SAMPLES,
                                      .rows = SAMPLES,
                                      .outputs = outputs,
                                      .training = true,
                                      .dropout = true,
                                      .key = &key };
    if (!t->net.reads_tokens)
        return;
    for (size_t r = 0; r < ROWS; r++)
        t->x[r] = (float)(r * 5 % TOKENS);
    t->input.picks = e->problem.task == GS_CLASSIFY ? last : before;
    t->input.rows = ROWS;
    t->input.steps = GS_COUNT(step_starts) - 1;
    t->input.step_starts = step_starts;
}

/* Returns false at a kink of a ReLU or a maximum, where the two sides' slopes differ. */
static bool slope_at(struct trial *t, float *weight, double centre, double *slope)
{
    const float step = 0x1p-9F, value = *weight;

    *weight = value + step;
    double up = (objective(t) - centre) / step;

    *weight = value - step;
    double down = (centre - objective(t)) / step;

    *weight = value;
    *slope = (up + down) / 2;
    return fabs(up - down) < 4e-3 * (1 + fabs(*slope));
}

static void gradients_match(void **state)
{
    struct trial t = { 0 };

    set_up(&t, *state);

    float *gradients = allocate(t.net.params.size, sizeof *gradients);
    double centre = objective(&t), slope;

    gs_fill_uniform(gradients, t.net.params.size, 100, 6); /* which must be overwritten */
    for (size_t i = 0; i < t.outputs; i++)
        t.work.dlogits[i] = t.mixture[i];
    gs_net_backward(&t.work, gradients, NULL);
    for (size_t i = 0; i < t.net.params.count - t.net.n_statistics; i++) {
        const struct gs_tensor *tensor = &t.net.params.tensors.at[i];
        uint64_t count = gs_tensor_floats(tensor), tries = gs_min(count, PER_TENSOR), smooth = 0;
        const struct gs_permutation order = gs_permutation(i, count);
        double largest = 0;

        for (uint64_t n = 0; n < tries; n++) {
            uint64_t j = tensor->offset + gs_permute(&order, n);

            if (!slope_at(&t, &t.weights[j], centre, &slope))
                continue;
            check(fabs(gradients[j] - slope) <= 2.5e-3 * (1 + fabs(slope)), "%s: %g, not %g",
                  tensor->name, gradients[j], slope);
            largest = fmax(largest, fabs(slope));
            smooth++;
        }
        check(2 * smooth >= tries && largest > 0.01, "%s was hardly tested", tensor->name);
    }
    free(gradients);
    free(t.weights);
    free(t.mixture);
    free(t.x);
    gs_workspace_free(&t.work);
    gs_net_free(&t.net);
}

#define CASE(layers, ...)                                                                          \
    {                                                                                              \
        .name = layers, .test_func = gradients_match, .initial_state = &(struct example)           \
        {                                                                                          \
            layers,                                                                                \
            {                                                                                      \
                __VA_ARGS__, .classes = CLASSES                                                    \
            }                                                                                      \
        }                                                                                          \
    }
#define ON_VECTORS(layers) CASE(layers, GS_CLASSIFY, 1, { 7 })
#define ON_IMAGES(layers) CASE(layers, GS_CLASSIFY, 3, { 2, 7, 6 })
#define ON_TOKENS(layers, task) CASE(layers, task, .tokens = TOKENS)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_VECTORS("linear"),
        ON_VECTORS("linear:9:bias=false,sigmoid,linear:5,tanh,linear"),
        ON_VECTORS("linear:20,relu,dropout:0.3,linear"),
        ON_VECTORS("dropout:0.2,linear:20,tanh,dropout:0.3,linear"),
        ON_VECTORS("linear:12,groupnorm:3,linear"),
        ON_VECTORS("linear:24,image:2:3:4,conv:3:2,linear"),
        ON_IMAGES("conv:3:3,conv:5:2,flatten,linear"),
        ON_IMAGES("conv:3:1,conv:4:3:2:1:bias=false,linear"),
        ON_IMAGES("conv:17:2,conv:70:3:pad=2,meanpool,linear"),
        ON_IMAGES("conv:3:2,maxpool:2,linear"),
        ON_IMAGES("conv:11:2,conv:20:3,maxpool:2,relu,dropout:0.3,linear"),
        ON_IMAGES("conv:11:1,conv:7:3:2:1:bias=false,maxpool:3:2:1,relu,linear"),
        ON_IMAGES("conv:96:1,conv:2:1:1:2,maxpool:2,linear"),
        ON_VECTORS("image:7:1:1,conv:4:5:pad=3,maxpool:2,linear"),
        ON_IMAGES("conv:3:2,maxpool:3:2:1,linear"),
        ON_IMAGES("groupnorm:1,conv:6:3,groupnorm,linear"),
        ON_IMAGES("conv:4:5,block:4,linear"),
        ON_IMAGES("conv:4:4,block:6:2,meanpool,linear"),
        ON_IMAGES("conv:4:4:bias=false,batchnorm,tanh,block:6:2:batchnorm,linear"),
        ON_VECTORS("linear:6:bias=false,batchnorm,linear"),
        ON_TOKENS("embed:5,linear", GS_TAG),
        ON_TOKENS("embed:5,lstm:7:2,linear", GS_TAG),
        ON_TOKENS("embed:3,lstm:70,linear", GS_CLASSIFY),
        ON_TOKENS("embed:4,gru:70,linear", GS_CLASSIFY),
        ON_TOKENS("embed:5:tied,gru:7,linear:5:bias=false,unembed", GS_CONTINUE),
    };

    return gs_backend_open(NULL, &err) < 0 || gs_products_init(&err) < 0 ||
           cmocka_run_group_tests(tests, NULL, NULL);
}
