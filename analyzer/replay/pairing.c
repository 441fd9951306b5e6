#include "replay/pairing.h"

#include "gpu/floor.h"
#include "replay/load.h"

static bool is_known(const Trace *trace, Index index)
{
    const Op *op = trace_op(trace, index);
    return op->is_kernel && load_use(trace, trace_op(trace, index)->signature) &&
           footprint_is_known(trace_footprint(trace, index)) && !op_signature(trace, op)->is_communication &&
           !op_context(trace, op)->sms;
}

bool pairing_is_known(const Trace *trace, Index a, Index b)
{
    const Op *first = trace_op(trace, a), *second = trace_op(trace, b);
    return is_known(trace, a) && is_known(trace, b) && first->gpu == second->gpu &&
           op_context(trace, first)->turn == op_context(trace, second)->turn &&
           memcmp(&trace_footprint(trace, a)->gpu, &trace_footprint(trace, b)->gpu, sizeof(GpuLimits)) == 0;
}

Time pairing_time(const Trace *trace, const Index ops[2], const Time alone[2], Case which)
{
    Demand demands[2];
    Job jobs[2];
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        const Footprint *footprint = trace_footprint(trace, ops[i]);
        demands[i] = demand_of_use(load_use(trace, trace_op(trace, ops[i])->signature), footprint, which);
        jobs[i] = (Job){.op = ops[i],
                        .footprint = footprint,
                        .demand = &demands[i],
                        .block_time = (double)alone[i] * floor_block_share(footprint, &demands[i])};
    }
    return (Time)lesser(floor_time_together(jobs, COUNT_OF(jobs)), (double)NEVER);
}
