/* A network is a graph: nodes that apply operators (ops/), with ONNX's names and attributes, to
 * variables. A front end builds it, as arch.c does. It holds no weights: those are flat arrays laid
 * out like `params`, so any number of threads run one network, each with a workspace of its own. */
#ifndef GS_NN_NET_H
#define GS_NN_NET_H

#include "dataset/clients.h"
#include "nn/params.h"
#include "nn/value.h"

struct gs_shape {
    size_t rank, dims[GS_MAX_RANK];
};

/* How a parameter starts. Xavier's rule replaces it unless it is `fixed`. */
struct gs_initializer {
    enum { GS_INIT_CONSTANT, GS_INIT_UNIFORM, GS_INIT_NORMAL, GS_INIT_GIVEN } law;
    double scale;
    bool fixed, zero_first_row;
    const float *values; /* the given ones, which must last until gs_net_init */
};

/* Nodes name variables by their numbers. Number 0 stands for an absent input. */
struct gs_variable {
    enum gs_origin {
        GS_FROM_NODE,
        GS_FROM_BATCH,   /* gs_net_input.x; the shape is that of a sample */
        GS_FROM_PICKS,   /* gs_net_input.picks */
        GS_FROM_WEIGHTS, /* tensor number `tensor` of the params */
        GS_FROM_CONSTANT /* `values` */
    } source;
    enum gs_type type;
    struct gs_shape shape; /* unless a node computes it */
    size_t tensor;
    bool trained; /* otherwise it gets no gradient */
    bool frozen;  /* of a statistic: its norm uses the running values in training too */
    uint32_t readers;
    struct gs_initializer initializer;
    float *values;
};

struct gs_attribute {
    const char *name;
    size_t count;
    const double *values;
    const char *text; /* or NULL */
};

struct gs_node {
    const struct gs_operator *op;
    const char *name; /* for messages, or NULL */
    uint32_t opset;   /* the version of ONNX's operators; 0 for the latest */
    size_t n_inputs, n_outputs, n_attributes;
    const uint32_t *inputs;
    const struct gs_attribute *attributes;
    uint32_t output; /* the first; the others follow it */
};

struct gs_plan;

/* A row of ops/table.h. */
struct gs_operator {
    const char *name;
    /* Add the node's steps to the plan, and return its first output. Absent inputs follow those of
     * the node in x, up to GS_NAMED_INPUTS. */
    struct gs_value (*build)(struct gs_plan *p, const struct gs_node *node,
                             const struct gs_value *x);
    uint32_t least_inputs, most_inputs;
    const char *attributes; /* the names that it knows, between spaces */
    int variant;            /* for a function that serves several rows */
};

enum { GS_NAMED_INPUTS = 8, GS_MOST_INPUTS = 1 << 12 };

/* The embedding with the fewest rows that an id is looked up in; no rows if there is none. */
struct gs_id_limit {
    size_t rows, tensor;
};

struct gs_net {
    struct gs_problem problem;
    bool reads_tokens;
    bool packs_tokens;       /* as gs_net_input describes; the embedding is then the first tensor */
    struct gs_params params; /* the layout alone */
    uint64_t n_weights;      /* without the padding between tensors */
    uint32_t n_statistics;   /* the last so many tensors are batch norm's running values */
    uint64_t trained_size;   /* the floats before them */

    enum gs_precision precision; /* of products and convolutions in training */

    /* For padded tokens: the length of all sequences, or 0; and one to try the network with. */
    uint32_t fixed_steps, example_steps;
    struct gs_id_limit *id_limits; /* by place in a sample (ids.h), or NULL */

    GS_ARRAY(struct gs_variable) variables;
    GS_ARRAY(struct gs_node) nodes; /* each after those whose outputs it reads */
    uint32_t n_variables, n_nodes, output;
    float
        *target_scale; /* NULL, or the means and then the deviations of numbers that it predicts */
    void *owned;       /* a front end's block, which is freed with the network */
};

/* Whether it takes sequences side by side, padded to one length. */
static inline bool gs_net_pads(const struct gs_net *net)
{
    return net->reads_tokens && !net->packs_tokens;
}

/* These copy their arguments, and return the number of the new variable, or 0 on failure. A sample
 * with the one extent 0 is a sequence of any length. */
GS_MUST_USE uint32_t gs_net_add_variable(struct gs_net *net, struct gs_variable variable,
                                         struct gs_err *err);
GS_MUST_USE uint32_t gs_net_add_input(struct gs_net *net, enum gs_type type, struct gs_shape sample,
                                      struct gs_err *err);
GS_MUST_USE uint32_t gs_net_add_constant(struct gs_net *net, enum gs_type type,
                                         struct gs_shape shape, const float *values,
                                         struct gs_err *err);
GS_MUST_USE uint32_t gs_net_add_parameter(struct gs_net *net, const char *name,
                                          struct gs_shape shape, struct gs_initializer initializer,
                                          struct gs_err *err);
GS_MUST_USE uint32_t gs_net_add_node(struct gs_net *net, struct gs_node node, struct gs_err *err);

/* How a parameter is stored: with one to GS_MAX_DIMS axes, of which any further ones join the last.
 */
struct gs_tensor gs_stored_tensor(const char *name, struct gs_shape shape);

/* The variable of a tensor of the params. */
struct gs_variable *gs_net_parameter(const struct gs_net *net, size_t tensor);

static inline bool gs_net_is_statistic(const struct gs_net *net, size_t tensor)
{
    return tensor + net->n_statistics >= net->params.count;
}

/* An attribute, or NULL; and its first number or its text, or `otherwise` if the node lacks it. */
const struct gs_attribute *gs_node_attribute(const struct gs_node *node, const char *name);
double gs_node_number(const struct gs_node *node, const char *name, double otherwise);
const char *gs_node_text(const struct gs_node *node, const char *name, const char *otherwise);

static inline bool gs_node_is_before(const struct gs_node *node, uint32_t opset)
{
    return node->opset && node->opset < opset;
}

/* Draw starting weights into a buffer: each layer's usual ones, or Xavier's normal matrices
 * and zero biases. */
GS_MUST_USE int gs_net_init(const struct gs_net *net, float *weights, bool xavier, uint64_t key,
                            struct gs_err *err);

void gs_net_free(struct gs_net *net);

/* A batch, in buffers. Without `steps`, its samples are the rows of x. Otherwise the rows are
 * tokens.
 *
 * For a network that packs tokens, sequences are sorted by falling length and stored step by step,
 * with no padding: step t has the rows from step_starts[t], one for each sequence that lasts so
 * long. For any other, x is [rows / steps][steps]. */
struct gs_net_input {
    const float *x;
    uint32_t samples, rows, steps, outputs; /* the last counts rows of logits */
    const uint32_t *step_starts;            /* [steps + 1] */
    const float *picks; /* [outputs]: the row that each is predicted from, or -1 for zeros */
    bool picks_logits;  /* a network that pads tokens gives only the picks' rows of logits */
    bool training, dropout;
    bool fixed_statistics; /* batch norm uses its running values in training too */
    const uint64_t *key;   /* of the dropout masks */
};

#endif
