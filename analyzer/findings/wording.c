#include "findings/wording.h"

#include "base/words.h"
#include "findings/choice.h"
#include "findings/data_words.h"
#include "findings/partners.h"
#include "measure/counted.h"

#include <stdio.h>

/* Whether the recording has counters, or tried to. */
static bool was_counted(const Trace *trace, const Op *op)
{
    const Gpu *gpu = &trace->gpus.items[op->gpu];
    return gpu->end_counter || gpu->counting.refusal;
}

/* What follows "they compete". */
static Figure contest_of(const Trace *trace, const Finding *finding)
{
    Contest contest = finding->reason.cause == CAUSE_CONTENTION && finding->reason.blocker != NONE
                          ? counted_contest(trace, finding->waiter, finding->reason.blocker)
                          : (Contest){.unit = UNIT_COUNT};
    Figure words = {", perhaps for memory bandwidth. ccshim run --counters can tell"};
    if (contest.unit != UNIT_COUNT)
        snprintf(words.text, sizeof words.text, "%s for %s", contest.is_of_both ? "" : ", probably",
                 unit_phrase(contest.unit));
    else if (was_counted(trace, trace_op(trace, finding->waiter)))
        words = (Figure){" for something that the counters do not show"};
    return words;
}

static char *fill_in(const Trace *trace, const Finding *finding, const char *text)
{
    const Op *waiter = trace_op(trace, finding->waiter), *blocker = trace_op(trace, finding->reason.blocker);
    Op in_user_stream = *waiter;
    in_user_stream.stream = op_user_stream(trace, waiter);
    in_user_stream.node = 0;
    bool is_default = trace->streams.items[in_user_stream.stream].kind == CCT_STREAM_LEGACY && !finding->spans_streams;
    Figure stream = finding->spans_streams ? (Figure){"each stream"} : trace_stream_name(trace, &in_user_stream);
    Figure value =
        units_count(finding->reason.detail == DETAIL_THREADS ? finding->amount
                                                             : (uint64_t)greater(0, finding->cure.changes[0].value));
    const char *detail = reason_detail(trace, &finding->reason);
    Site site = finding->site == NONE ? (Site){0} : trace->sites.items[finding->site];
    Text function = site.function || !finding->stall || !finding->stall->state ? site.function : site.via;
    Figure contest = contest_of(trace, finding);
    bool has_partners = finding->cure.kinds[0] == CURE_PARTNER || finding->cure.kinds[0] == CURE_OWN_PARTNER;
    char *partners = has_partners ? partners_explain(trace, finding->partners) : NULL;
    Words conflict = {0};
    if (finding->conflict.clash.kind)
        data_words_add_clash(&conflict, trace, finding->conflict.earlier, finding->conflict.later,
                             finding->conflict.clash, false);
    const char *const fields[][3] = {
        {"{conflict}", "", conflict.text ? conflict.text : ""},
        {"{waiter}", "", op_name(trace, waiter)},
        {"{blocker}", "", blocker ? op_name(trace, blocker) : "earlier work"},
        {"{call}", "",
         finding->culprit == NONE ? "a call" : trace_text(trace, trace->calls.items[finding->culprit].name)},
        {"{stream}", is_default ? "the " : "", stream.text},
        {"{detail}", "", detail ? detail : ""},
        {"{in}", function ? " in " : "", trace_text(trace, function)},
        {"{value}", "", value.text},
        {"{guest}", "", has_partners ? trace_op_name(trace, finding->partners.guest) : ""},
        {"{host}", "", has_partners ? trace_op_name(trace, finding->partners.host) : ""},
        {"{partners}", "", has_partners ? partners : ""},
        {"{rivalry}", "", unit_phrase(finding->contested)},
        {"{contest}", "", contest.text},
        {"{inside}", "",
         was_counted(trace, waiter) ? "For time inside the kernels, use Nsight Compute"
                                    : "For what bounds the kernels, use ccshim run --counters"},
    };
    Words words = {0};
    while (*text) {
        size_t length = 1 + strcspn(text + 1, "{"), field = 0;
        while (field < COUNT_OF(fields) && strncmp(text, fields[field][0], strlen(fields[field][0])) != 0)
            field++;
        if (field < COUNT_OF(fields)) {
            words_add(&words, "%s%s", fields[field][1], fields[field][2]);
            length = strlen(fields[field][0]);
        } else {
            words_add(&words, "%.*s", (int)length, text);
        }
        text += length;
    }
    free(partners);
    free(conflict.text);
    return words_take(&words);
}

static void add_filled(Words *words, const char *lead, const Trace *trace, const Finding *finding, const char *form)
{
    char *text = fill_in(trace, finding, form);
    words_add(words, "%s%s", lead, text);
    free(text);
}

Finding wording_second(const Finding *finding)
{
    Finding second = *finding;
    second.reason = finding->second.reason;
    second.waiter = finding->second.waiter;
    second.culprit = finding->second.culprit;
    second.site = finding->second.site;
    second.title_form = finding->second.title_form;
    second.cure.kinds[0] = finding->cure.kinds[1];
    return second;
}

char *wording_title(const Trace *trace, const Finding *finding)
{
    return fill_in(trace, finding, finding->title_form);
}

static void add_advice(Words *words, const char *lead, const Trace *trace, const Finding *finding)
{
    const char *const *forms = cure_kinds[finding->cure.kinds[0]].advice, *own = forms[choice_dialect(trace, finding)];
    add_filled(words, lead, trace, finding, own ? own : forms[DIALECT_CUDA]);
}

char *wording_advice(const Trace *trace, const Finding *finding)
{
    const Cure *cure = &finding->cure;
    Words words = {0};
    if (cure->basis == BASIS_GUESSED)
        add_filled(&words, "", trace, finding, cure_kinds[cure->kinds[0]].condition);
    add_advice(&words, cure->basis == BASIS_GUESSED ? " If so, " : "", trace, finding);
    if (cure->kinds[1]) {
        Finding second = wording_second(finding);
        add_advice(&words, " That wins little unless you also ", trace, &second);
    }
    if (cure->pins && cure->kinds[0] != CURE_PIN && cure->kinds[1] != CURE_PIN)
        words_sentence(&words, choice_dialect(trace, finding) == DIALECT_PYTORCH
                                   ? "That needs pinned memory: pin_memory=True, where the tensor is made or loaded."
                                   : "That needs host memory from cudaMallocHost.");
    bool keeps_declared_order = cure->kinds[0] == CURE_STREAM_WAIT || cure->kinds[0] == CURE_UNBLOCK_LAUNCHES;
    if (cure->basis > BASIS_PROVED && !finding->condition && !keeps_declared_order &&
        (cure_kinds[cure->kinds[0]].drops_order || cure_kinds[cure->kinds[1]].drops_order))
        words_sentence(&words, "Keep an event between work that shares data, or it is a race.");
    if (cure->needs_counters && finding->gain_share >= WORTH_A_WORD)
        words_sentence(&words, "Kernels would then share SMs: --counters will settle the gain.");
    return words_take(&words);
}

char *wording_phrase(const Trace *trace, const Finding *finding)
{
    Words words = {0};
    add_filled(&words, "", trace, finding, cure_kinds[finding->cure.kinds[0]].phrase);
    if (finding->cure.kinds[1]) {
        Finding second = wording_second(finding);
        add_filled(&words, " and ", trace, &second, cure_kinds[second.cure.kinds[0]].phrase);
    }
    return words_take(&words);
}

char *wording_condition(const Trace *trace, const Finding *finding)
{
    const char *first = finding->condition ? finding->condition : cure_kinds[finding->cure.kinds[0]].condition,
               *second = cure_kinds[finding->cure.kinds[1]].condition;
    return fill_in(trace, finding, first ? first : second ? second : "");
}
