/* The data edges of a timeline's operations, as columns. */
#include "findings/data_words.h"
#include "render/page/parts.h"

enum {
    MOST_EDGES = 64 /* of one operation: more cannot be told apart */
};

static void add_phrases(cJSON *tree)
{
    cJSON *phrases = cJSON_AddArrayToObject(tree, "unknown");
    for (Hidden hidden = HIDDEN_NOT; hidden < HIDDEN_COUNT; hidden++)
        cJSON_AddItemToArray(phrases, cJSON_CreateString(hidden ? hidden_phrase(hidden) : ""));
}

void page_write_conflicts(JsonWriter *writer, PageLegend *legend, const Indices *ops, const Index *rows)
{
    const Flow *flow = legend->report->flow;
    Column hidden = {0}, counts = {0}, backs = {0}, kinds = {0};
    for (Index row = 0; flow && row < ops->count; row++) {
        int64_t count = 0;
        FOR_EACH_NEED (need, &flow->needs, ops->items[row]) {
            if (rows[need->from] == NONE || count == MOST_EDGES)
                continue;
            count++;
            column_add(&backs, (int64_t)row - rows[need->from]);
            column_add(&kinds, need->clash.kind << 2 | need->clash.is_supposed << 1 | need->clash.is_reuse);
        }
        column_add(&hidden, flow->needs.hidden[ops->items[row]]);
        column_add(&counts, count);
    }
    if (flow)
        add_phrases(legend->tree);
    Column *columns[] = {&hidden, &counts, &backs, &kinds};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        column_write(columns[i], writer);
}
