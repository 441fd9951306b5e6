/* What a data run shows, as JSON. */
#include "answer/data.h"
#include "render/json/json.h"

/* Frees `text`. */
static void add_taken(cJSON *object, const char *key, char *text)
{
    tree_add_text(object, key, text);
    free(text);
}

static void add_op(cJSON *parent, const char *key, const Trace *trace, Index index)
{
    if (index == NONE) {
        cJSON_AddNullToObject(parent, key);
        return;
    }
    const Op *op = trace_op(trace, index);
    cJSON *object = cJSON_AddObjectToObject(parent, key);
    tree_add_text(object, "name", trace_text(trace, op_signature(trace, op)->name));
    tree_add_integer(object, "id", index);
    render_site(object, trace, op_site(trace, op));
}

static void add_races(cJSON *data, const DataRun *run)
{
    cJSON *races = cJSON_AddArrayToObject(data, "races");
    FOR_EACH (race, run->races) {
        cJSON *entry = tree_append(races);
        add_op(entry, "earlier", run->trace, race->earlier);
        add_op(entry, "later", run->trace, race->later);
        tree_add_text(entry, "conflict", clash_name(race->clash));
        cJSON_AddBoolToObject(entry, "reuse", race->clash.is_reuse);
        tree_add_text(entry, "doubt", doubt_name(race->doubt));
        tree_add_integer(entry, "count", (int64_t)race->count);
        add_taken(entry, "title", data_race_title(run, race));
        add_taken(entry, "advice", data_race_advice(run, race));
    }
}

static void add_waits(cJSON *data, const DataRun *run)
{
    static const char *const kinds[] = {"host", "event", "default_stream"};
    static const char *const worths[WORTH_COUNT] = {"unknown", "gpu", "host", "nothing"};
    cJSON *waits = cJSON_AddArrayToObject(data, "waits");
    FOR_EACH (wait, run->waits) {
        cJSON *entry = tree_append(waits);
        const Call *call = wait->call == NONE ? NULL : &run->trace->calls.items[wait->call];
        bool is_hosts = wait->kind == DATA_WAIT_HOST && wait->worth == WORTH_NEEDLESS;
        tree_add_text(entry, "kind", kinds[wait->kind]);
        tree_add_text(entry, "call", call ? trace_text(run->trace, call->name) : NULL);
        render_site(entry, run->trace, call ? call->site : NONE);
        tree_add_integer(entry, "count", (int64_t)wait->count);
        tree_add_text(entry, "needed_by", worths[is_hosts ? WORTH_FOR_HOST : wait->worth]);
        add_op(entry, "holds", run->trace, wait->later);
        add_taken(entry, "text", data_wait_text(run, wait));
    }
}

static void add_repeats(cJSON *data, const DataRun *run)
{
    cJSON *uploads = cJSON_AddArrayToObject(data, "uploads");
    FOR_EACH (repeat, run->repeats.groups) {
        cJSON *entry = tree_append(uploads);
        tree_add_text(entry, "kind", repeat->kind == REPEAT_ROUND_TRIP ? "round_trip" : "already_there");
        add_op(entry, "upload", run->trace, repeat->upload);
        add_op(entry, "source", run->trace, repeat->source);
        tree_add_integer(entry, "count", (int64_t)repeat->count);
        tree_add_integer(entry, "bytes", (int64_t)repeat->bytes);
        tree_add_integer(entry, "others", (int64_t)repeat->others);
        add_taken(entry, "text", data_repeat_text(run, repeat));
    }
}

static void add_join(cJSON *data, const Flow *flow)
{
    cJSON_AddNumberToObject(data, "joined_share", lesser(1, share_of((Time)flow->join.found, (Time)flow->join.steady)));
    add_taken(data, "mismatch", data_mismatch_text(flow));
    cJSON *chains = cJSON_AddArrayToObject(data, "chains");
    for (size_t gpu = 0; gpu < flow->trace->gpus.count; gpu++) {
        const Chain *chain = &flow->chains[gpu];
        if (!chain->ops.count)
            continue;
        cJSON *entry = tree_append(chains);
        tree_add_integer(entry, "device", flow->trace->gpus.items[gpu].id);
        tree_add_known(entry, "step", chain->step, chain->step);
        tree_add_integer(entry, "ns", chain->time);
        tree_add_integer(entry, "length", chain->length);
        tree_add_integer(entry, "work_ns", chain->work);
        tree_add_integer(entry, "operations", (int64_t)chain->ops.count);
        tree_add_integer(entry, "unknown", chain->unknown);
        add_taken(entry, "text", data_chain_text(flow, (Index)gpu));
    }
}

void render_data_member(cJSON *tree, const DataRun *run, const Flow *flow)
{
    cJSON *data = cJSON_AddObjectToObject(tree, "data");
    tree_add_integer(data, "operations", (int64_t)run->effects.order.count);
    cJSON *unknown = cJSON_AddObjectToObject(data, "unknown");
    for (Hidden hidden = HIDDEN_UNPATCHED; hidden < HIDDEN_COUNT; hidden++)
        if (run->unknown[hidden])
            tree_add_integer(unknown, hidden_name(hidden), (int64_t)run->unknown[hidden]);
    cJSON_AddBoolToObject(data, "searched_in_full", !run->races.is_partial);
    add_races(data, run);
    add_waits(data, run);
    add_repeats(data, run);
    if (flow)
        add_join(data, flow);
}

void render_op_data(JsonWriter *writer, const DataRun *run, const Flow *flow, Index op)
{
    static const char *const lists[] = {",\"after\":[", "],\"reuse\":[", "],\"supposed\":["};
    const Needs *needs = flow ? &flow->needs : &run->needs;
    Index place = flow ? flow->places[op] : run->effects.places[op];
    json_string(writer, ",\"data\":{\"unknown\":", hidden_name((Hidden)needs->hidden[op]));
    if (place == NONE)
        json_raw(writer, ",\"order\":null");
    else
        json_integer(writer, ",\"order\":", place);
    json_raw(writer, flow && flow->join.twins[op].is_seam ? ",\"seam\":true" : ",\"seam\":false");
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        const char *comma = "";
        json_raw(writer, lists[list]);
        FOR_EACH_NEED (need, needs, op) {
            if (!list || (list == 1 ? need->clash.is_reuse : need->clash.is_supposed)) {
                json_integer(writer, comma, need->from);
                comma = ",";
            }
        }
    }
    json_raw(writer, "]}");
}

static void write_rows(JsonWriter *writer, const DataRun *run, bool kernels)
{
    const Trace *trace = run->trace;
    const char *opening = "\n{\"name\":";
    json_raw(writer, kernels ? ",\n\t\"kernels\":\t[" : ",\n\t\"copies\":\t[");
    FOR_EACH (index, run->effects.order) {
        const Op *op = trace_op(trace, *index);
        const Signature *signature = op_signature(trace, op);
        if (op->is_kernel != kernels)
            continue;
        json_string(writer, opening, trace_text(trace, signature->name));
        json_integer(writer, ",\"id\":", *index);
        json_integer(writer, ",\"pid\":", op_process(trace, op)->pid);
        json_integer(writer, ",\"stream\":", trace->streams.items[op_user_stream(trace, op)].id);
        json_integer(writer, ",\"correlation\":", op->correlation);
        if (kernels) {
            json_triple(writer, ",\"grid\":", signature->shape.grid);
            json_triple(writer, ",\"block\":", signature->shape.block);
        } else {
            json_integer(writer, ",\"bytes\":", (int64_t)signature->bytes);
        }
        render_op_site(writer, trace, op);
        render_op_data(writer, run, NULL, *index);
        json_raw(writer, "}");
        opening = ",\n{\"name\":";
    }
    json_raw(writer, "]");
}

void render_data_run_json(JsonWriter *writer, const DataRun *run, bool with_rows)
{
    cJSON *tree = render_tree_of(run->trace);
    render_data_member(tree, run, NULL);
    tree_write_open(writer, tree);
    if (with_rows) {
        write_rows(writer, run, true);
        write_rows(writer, run, false);
    }
    json_raw(writer, "\n}\n");
}
