#include "replay/links.h"

Network network_new(const Model *model, const Edits *edits, Terms terms)
{
    const Trace *trace = model->trace;
    Network network = {.model = model,
                       .edits = edits,
                       .terms = terms,
                       .first_call = (Index)model->graph->nodes.count,
                       .holds = memory_new(trace->ops.count, sizeof(Time)),
                       .lanes = memory_new(trace->ops.count, 1),
                       .corrections = memory_new(trace->ops.count, 1),
                       .call_ends = memory_new_indices(trace->calls.count),
                       .call_costs = memory_new(trace->calls.count, sizeof(Time))};
    while (network.nodes.count < network.first_call + trace->calls.count)
        network_add_node(&network);
    network.origin = network_add_node(&network);
    return network;
}

void network_free(Network *network)
{
    void *arrays[] = {network->nodes.items, network->links.items,   network->holds,
                      network->lanes,       network->corrections,   network->call_ends,
                      network->call_costs,  network->carried.items, network->event_costs};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}
