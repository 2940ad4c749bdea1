#include "kge/metrics.h"

#include "base/memory.h"

void gs_kge_metrics_add(struct gs_kge_metrics *m, double rank)
{
    m->queries++;
    m->ranks += rank;
    m->reciprocals += 1 / rank;
    m->hits[0] += rank <= 1;
    m->hits[1] += rank <= 3;
    m->hits[2] += rank <= 10;
}

double gs_kge_mrr(const struct gs_kge_metrics *m)
{
    return m->reciprocals / (double)m->queries;
}

void gs_kge_metrics_json(const struct gs_kge_metrics *m, struct gs_json *json)
{
    static const char *const keys[] = { "hits1", "hits3", "hits10" };

    gs_json_count(json, "count", m->queries / 2);
    gs_json_real(json, "mrr", gs_kge_mrr(m));
    gs_json_real(json, "mr", m->ranks / (double)m->queries);
    for (size_t i = 0; i < GS_COUNT(keys); i++)
        gs_json_real(json, keys[i], (double)m->hits[i] / (double)m->queries);
}
