#include "base/words.h"
#include "findings/use_words.h"
#include "render/text/answers.h"

static void print_facts(const Screen *screen, const Report *report, Index index)
{
    const Trace *trace = report->trace;
    const Op *op = trace_op(report->trace, index);
    const Signature *signature = op_signature(trace, op);
    const Footprint *footprint = trace_footprint(report->trace, index);
    text_print(screen, STYLE_BOLD, "%s", op_name(trace, op));
    fprintf(screen->file, "   GPU %u, %s, started at %.6f s, ran for %s\n", trace->gpus.items[op->gpu].id,
            trace_stream_name(trace, op).text, share_of(op->start - trace->origin, SECOND),
            units_time(op->end - op->start).text);
    Words words = {0};
    if (!op->is_kernel)
        words_add(&words, "%s", units_bytes(signature->bytes).text);
    if (shape_blocks(&signature->shape))
        words_add(&words, "grid %s, block %s, %u registers, %s of shared memory",
                  text_dimensions(signature->shape.grid).text, text_dimensions(signature->shape.block).text,
                  signature->shape.registers, units_bytes(shape_shared(&signature->shape)).text);
    if (footprint_is_known(footprint))
        words_add(&words, ": %u of %u SMs", footprint->sms_covered, footprint->gpu.sms);
    if (footprint->occupancy.waves > 1)
        words_add(&words, ", %.2f waves", footprint->occupancy.waves);
    text_wrap(screen, STYLE_PLAIN, "", words.text ? words.text : "");
    free(words.text);
    char *use = use_words_of_kernel(trace, index);
    if (*use)
        text_wrap(screen, STYLE_PLAIN, "", use);
    free(use);
}

/* Another launch of the same kernel has nothing to add. */
static void print_use_of_other(const Screen *screen, const Trace *trace, Index own, Index other)
{
    if (other == NONE || !trace_use(trace, other) || trace_use(trace, other) == trace_use(trace, own))
        return;
    char *phrase = use_words_phrase(trace, other),
         *line = memory_printf("%s is %s.", trace_op_name(trace, other), phrase);
    text_wrap(screen, STYLE_PLAIN, "", line);
    free(phrase);
    free(line);
}

void render_story(const Screen *screen, const Report *report, const Story *story, bool whole_stack)
{
    const Finding *finding = &story->finding;
    const CauseInfo *cause = &causes[finding->reason.cause];
    if (story->relation) {
        text_wrap(screen, STYLE_BOLD, "", story->relation);
        fputc('\n', screen->file);
    }
    print_facts(screen, report, finding->waiter);
    print_use_of_other(screen, report->trace, finding->waiter, story->other);
    render_stack(screen, report->trace, trace_op(report->trace, finding->waiter), whole_stack);
    fputc('\n', screen->file);

    const char *const gates[][2] = {[GATE_HOST] = {"host", story->host},
                                    [GATE_ORDER] = {"order", story->order},
                                    [GATE_QUEUE] = {"queue", story->queue},
                                    [GATE_ROOM] = {"room", story->room}};
    for (GateKind gate = GATE_HOST; gate <= GATE_ROOM; gate++) {
        char lead[16];
        snprintf(lead, sizeof lead, " %c %-6s ", gate == cause->gate ? '>' : ' ', gates[gate][0]);
        text_wrap(screen, gate == cause->gate ? STYLE_WARNING : STYLE_PLAIN, lead, gates[gate][1]);
    }
    fputc('\n', screen->file);
    char *verdict = memory_printf("%s, %s. %s.", cause->name, confidence_name((Confidence)finding->reason.confidence),
                                  finding->title);
    text_wrap(screen, STYLE_BOLD, "Verdict: ", verdict);
    free(verdict);
    render_finding_body(screen, report, finding);
}
