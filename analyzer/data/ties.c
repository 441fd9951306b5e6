#include "data/ties.h"

static bool is_of_backward_pass(const Trace *trace, const Call *call)
{
    static const char name[] = "pt_autograd";
    return strncmp(trace_text(trace, trace->threads.items[call->thread].name), name, sizeof name - 1) == 0;
}

/* The host may rely on a copy's place, another rank on a collective's, and another stream on the default stream's
 * barrier. PyTorch runs each part of a backward pass on the stream of its forward part, so that is not the user's to
 * move. */
static bool *find_fixed(const Trace *trace, const Graph *graph, const Needs *needs)
{
    bool *is_fixed = memory_new(trace->ops.count, sizeof *is_fixed);
    for (Index node = 0; node < graph->nodes.count; node++) {
        const Node *own = &graph->nodes.items[node];
        for (Index i = 0; i < own->edge_count; i++) {
            const Edge *edge = &graph->edges.items[own->first_edge + i];
            if (edge->kind != EDGE_DEFAULT_STREAM && edge->kind != EDGE_EVENT)
                continue;
            if (edge->from < graph->op_count)
                is_fixed[edge->from] = true;
            if (node < graph->op_count)
                is_fixed[node] = true;
        }
    }
    for (Index i = 0; i < trace->ops.count; i++) {
        const Op *op = trace_op(trace, i);
        const Signature *signature = op_signature(trace, op);
        const Call *call = op_call(trace, op);
        is_fixed[i] |= needs->hidden[i] || !call || graph->marks[i] & MARK_FOLLOWS_HOST_NODE ||
                       signature_crosses_the_bus(signature) || signature->is_communication ||
                       is_of_backward_pass(trace, call) || call->kind == CCT_CALL_COPY_BLOCKING ||
                       call->flags & CCT_FLAG_LAUNCH_EVENT;
    }
    return is_fixed;
}

/* Launches in a row from one line, through a library. The first one's kernel begins the line's next turn. */
static bool is_of_same_call(const Trace *data, Index first, Index op)
{
    if (first == NONE || op == NONE)
        return false;
    const Op *head = trace_op(data, first), *own = trace_op(data, op);
    Index site = op_site(data, own);
    return site_has_place(data, site) && sites_share_line(data, site, op_site(data, head)) &&
           (data->sites.items[site].via || op_process(data, own)->framework) && own->signature != head->signature;
}

Ties ties_find(const Trace *trace, const Graph *graph, const Trace *data, const Twin *twins, const Needs *needs)
{
    Ties ties = {find_fixed(trace, graph, needs), memory_new(trace->ops.count, sizeof(bool))};
    Index *heads = memory_new_indices(trace->ops.count), *stream_heads = memory_new_indices(trace->streams.count);
    FOR_EACH (node, graph->sequence) {
        if (*node >= graph->op_count)
            continue;
        Index *head = &stream_heads[op_user_stream(trace, trace_op(trace, *node))];
        ties.is_tied[*node] = *head != NONE && is_of_same_call(data, twins[*head].op, twins[*node].op);
        heads[*node] = *head = ties.is_tied[*node] ? *head : *node;
        ties.is_fixed[*head] |= ties.is_fixed[*node];
    }
    for (Index i = 0; i < trace->ops.count; i++)
        ties.is_fixed[i] |= heads[i] != NONE && ties.is_fixed[heads[i]];
    free(heads);
    free(stream_heads);
    return ties;
}
