#include "capture/graphs.h"

#include "capture/nccl.h"
#include "core/base.h"
#include "core/phase.h"
#include "core/thread_log.h"
#include "core/unseen.h"

void graphs_enable(CUpti_SubscriberHandle subscriber)
{
    static const CUpti_CallbackId ids[] = {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                                           CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, ids[i]) != CUPTI_SUCCESS)
            unseen_note(CCT_UNSEEN_GRAPH_EDGES, NULL);
}

static uint64_t node_id(CUgraphNode node)
{
    uint64_t id = 0;
    return node && cupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
}

/* CUPTI 13.0 calls every new node a kernel, so others are known only by the call that is making them. */
static void log_new_node(ThreadLog *log, const CUpti_GraphData *graph, uint64_t node)
{
    uint64_t row[CCT_NODE_WIDTH] = {node, graph->nodeType == CU_GRAPH_NODE_TYPE_KERNEL ? CCT_NODE_UNKNOWN
                                                                                       : graph->nodeType + 1};
    uint64_t maker = log->nesting ? log->calls[0][CCT_CALL_KIND] : CCT_CALL_OTHER;
    if (maker == CCT_CALL_HOST_FUNCTION) {
        row[CCT_NODE_TYPE] = CCT_NODE_HOST;
    } else if (maker == CCT_CALL_EVENT_RECORD || maker == CCT_CALL_EVENT_WAIT) {
        row[CCT_NODE_TYPE] = maker == CCT_CALL_EVENT_RECORD ? CCT_NODE_EVENT_RECORD : CCT_NODE_EVENT_WAIT;
        row[CCT_NODE_EVENT] = log->calls[0][CCT_CALL_OBJECT];
    } else if (log->is_in_nccl && maker == CCT_CALL_OTHER && graph->nodeType == CU_GRAPH_NODE_TYPE_KERNEL) {
        nccl_on_node(log, node);
    }
    thread_log_append(log, CCT_NODE, row);
}

void graphs_on_added_node(ThreadLog *log, CUgraphNode node, const void *parameters)
{
    struct {
        CUgraphNodeType type;
        int reserved[3];
        CUevent event;
    } head; /* of CUgraphNodeParams, which the oldest headers we build with lack */
    memcpy(&head, parameters, sizeof head);
    bool has_event = head.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || head.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT;
    if (has_event || head.type == CU_GRAPH_NODE_TYPE_HOST)
        thread_log_append(
            log, CCT_NODE,
            (uint64_t[CCT_NODE_WIDTH]){node_id(node), head.type + 1, 0, has_event ? (uintptr_t)head.event : 0});
}

/* A thread that has entered no call since CUPTI was attached may be halfway through an instantiation. Half of the
 * edges would mislead, whereas a graph without any gets them by inference. */
static bool may_be_midway(const ThreadLog *log)
{
    uint64_t attached_at = phase_state.attached_at;
    return log->last_call_end < attached_at && !(log->nesting && log->calls[0][CCT_CALL_START] >= attached_at);
}

/* Removed edges need no record: instantiation repeats the edges that remain, under the ids that kernels carry. */
void graphs_on_callback(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    const CUpti_GraphData *graph = data->resourceDescriptor;
    ThreadLog *log = graph ? thread_log_mine() : NULL;
    if (!log || may_be_midway(log))
        return;
    uint64_t node = node_id(graph->node);
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED)
        thread_log_append(log, CCT_EDGE, (uint64_t[CCT_EDGE_WIDTH]){node, node_id(graph->dependency)});
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        thread_log_append(log, CCT_NODE,
                          (uint64_t[CCT_NODE_WIDTH]){node, CCT_NODE_UNKNOWN, node_id(graph->originalNode)});
    else
        log_new_node(log, graph, node);
}
