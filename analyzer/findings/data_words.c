#include "findings/data_words.h"

static const char *const hiddens[HIDDEN_COUNT][2] = {
    [HIDDEN_UNPATCHED] = {"unpatched", "has code that could not be patched"},
    [HIDDEN_OVERFLOW] = {"overflow", "touches more than there was room to note"},
    [HIDDEN_TEXTURE] = {"texture", "may use a texture or a surface"},
    [HIDDEN_TENSOR_MAP] = {"tensor_map", "may use a tensor map whose memory is not known"},
    [HIDDEN_UNFINISHED] = {"unfinished", "had not ended when its accesses were read"},
    [HIDDEN_GRAPH] = {"graph", "could not be told from other nodes of its graph"},
    [HIDDEN_ARRAY] = {"array", "copies to or from a CUDA array"},
    [HIDDEN_CHILDREN] = {"children", "may launch work itself"},
    [HIDDEN_SYMBOL] = {"symbol", "writes a variable that kernels may read as a constant"},
    [HIDDEN_ALIAS] = {"alias", "touches memory that has a second address"},
    [HIDDEN_OTHER] = {"other", "may touch memory that was not seen"},
    [HIDDEN_LOST] = {"lost", "has no whole record of its accesses"},
    [HIDDEN_TANGLED] = {"tangled", "meets too many others' ranges to follow"},
    [HIDDEN_UNJOINED] = {"not_in_data_run", "is not in the data run"},
};

const char *hidden_name(Hidden hidden)
{
    return hiddens[hidden][0];
}

const char *hidden_phrase(Hidden hidden)
{
    return hiddens[hidden][1];
}

const char *clash_name(Clash clash)
{
    static const char *const names[] = {NULL, "write_after_read", "write_after_write", "read_after_write"};
    return names[clash.kind];
}

void data_words_add_place(Words *words, const Trace *trace, Index index)
{
    const Site *site = site_has_place(trace, index) ? &trace->sites.items[index] : NULL;
    if (site && site->line)
        words_add(words, " (%s:%u)", basename(trace_text(trace, site->file)), site->line);
    else if (site && site->function)
        words_add(words, " (in %s)", trace_text(trace, site->function));
}

void data_words_add_op(Words *words, const Trace *trace, Index index, bool with_place)
{
    const Op *op = trace_op(trace, index);
    words_add(words, "%s%s", op->is_kernel ? "" : "the ", op_name(trace, op));
    if (with_place)
        data_words_add_place(words, trace, op_site(trace, op));
}

void data_words_add_clash(Words *words, const Trace *trace, Index earlier, Index later, Clash clash, bool with_places)
{
    static const char *const verbs[][3] = {[CLASH_OVERWRITES_READ] = {"overwrites", "may overwrite", "reads"},
                                           [CLASH_OVERWRITES] = {"overwrites", "may overwrite", "writes"},
                                           [CLASH_READS] = {"reads", "may read", "writes"}};
    bool are_alike = !strcmp(trace_op_name(trace, earlier), trace_op_name(trace, later));
    data_words_add_op(words, trace, later, with_places);
    if (clash.is_reuse)
        words_add(words, " %s memory that ", clash.is_supposed ? "may reuse" : "reuses");
    else
        words_add(words, " %s what ", verbs[clash.kind][clash.is_supposed]);
    if (are_alike) {
        words_add(words, "an earlier %s", trace_op_name(trace, earlier));
        data_words_add_place(words, trace, with_places ? op_site(trace, trace_op(trace, earlier)) : NONE);
    } else {
        data_words_add_op(words, trace, earlier, with_places);
    }
    words_add(words, " %s", verbs[clash.kind][2]);
}

void data_words_add_worth(Words *words, const DataRun *run, const DataWait *wait)
{
    const char *subject = wait->kind == DATA_WAIT_DEFAULT_STREAM ? "default stream's barrier" : "wait";
    if (wait->worth == WORTH_NEEDED) {
        words_sentence(words, "The GPU's work needs the %s, or an event in its place: ", subject);
        data_words_add_clash(words, run->trace, wait->need.from, wait->later, wait->need.clash, false);
        words_add(words, ".");
    } else if (wait->worth == WORTH_FOR_HOST || (wait->worth == WORTH_NEEDLESS && wait->kind == DATA_WAIT_HOST)) {
        words_sentence(words, "The %s is not needed by the GPU's work; what the host reads is not seen.", subject);
    } else if (wait->worth == WORTH_NEEDLESS) {
        words_sentence(words, "No data needs the %s in this run.", subject);
    }
}
