#include "render/json/json.h"

#include <math.h>

static void write_shape(JsonWriter *writer, const Shape *shape, const Footprint *footprint)
{
    if (shape_blocks(shape)) {
        json_triple(writer, ",\"grid\":", shape->grid);
        json_triple(writer, ",\"block\":", shape->block);
        json_integer(writer, ",\"registers\":", shape->registers);
        json_integer(writer, ",\"shared_memory\":", (int64_t)shape_shared(shape));
    } else {
        json_raw(writer, ",\"grid\":null,\"block\":null,\"registers\":null,\"shared_memory\":null");
    }
    if (footprint_is_known(footprint)) {
        json_integer(writer, ",\"sms_covered\":", footprint->sms_covered);
        json_decimal(writer, ",\"occupancy\":", llround(footprint->occupancy.fraction * 1e6), 6);
    } else {
        json_raw(writer, ",\"sms_covered\":null,\"occupancy\":null");
    }
}

void render_op_members(JsonWriter *writer, const Report *report, Index index)
{
    static const char *const rooms[] = {",\"room\":null", ",\"room\":true", ",\"room\":false"};
    const Trace *trace = report->trace;
    const Op *op = trace_op(report->trace, index);
    const Verdict *verdict = &report->schedule->verdicts[index];
    write_shape(writer, &op_signature(trace, op)->shape, trace_footprint(report->trace, index));
    render_op_use(writer, trace, index);
    if (!op->is_kernel)
        json_integer(writer, ",\"bytes\":", (int64_t)op_signature(trace, op)->bytes);
    json_string(writer, ",\"cause\":", causes[verdict->reason.cause].name);
    json_string(writer, ",\"detail\":", reason_detail(trace, &verdict->reason));
    json_string(writer, ",\"blocker\":", reason_blocker_name(trace, &verdict->reason));
    json_string(writer, ",\"confidence\":", confidence_name((Confidence)verdict->reason.confidence));
    json_raw(writer, rooms[verdict->room]);
    json_string(writer, ",\"next_cause\":", verdict->next_cause ? causes[verdict->next_cause].name : NULL);
    if (op->call == NONE)
        json_raw(writer, ",\"wait_ns\":null");
    else
        json_integer(writer, ",\"wait_ns\":", op->start - verdict->issued);
    json_raw(writer, report->paths->holds[index] ? ",\"critical\":true" : ",\"critical\":false");
    json_integer(writer, ",\"correlation\":", op->correlation);
}
