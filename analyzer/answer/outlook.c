#include "answer/outlook.h"

#include "base/words.h"
#include "findings/finding.h"
#include "replay/estimate.h"
#include "replay/pairing.h"

static void add_time(Words *words, const Trace *trace, const Index ops[2], const Time alone[2], Time likely)
{
    Time apart = alone[0] + alone[1], low = likely, high = likely;
    for (Case which = CASE_BEST; which < CASE_COUNT; which++) {
        Time time = pairing_time(trace, ops, alone, which);
        low = min_of(low, time);
        high = max_of(high, time);
    }
    double doubt = estimate_doubt(apart, likely), spread = share_of(high - low, likely);
    low = max_of(0, low - (Time)((doubt + estimate_counters_doubt(1, spread, false)) * (double)likely));
    high += (Time)((doubt + estimate_counters_doubt(1, spread, true)) * (double)likely);
    double gain = share_of(apart - likely, apart);
    words_sentence(words, "Side by side they would take %s (%s to %s) in place of %s: ", units_time(likely).text,
                   units_time(low).text, units_time(high).text, units_time(apart).text);
    if (gain >= WORTH_A_WORD)
        words_add(words, "%s less%s.", units_percent(gain).text, high >= apart ? ", but perhaps no gain" : "");
    else if (gain <= -WORTH_A_WORD)
        words_add(words, "%s more.", units_percent(-gain).text);
    else
        words_add(words, "no gain.");
}

static void tell_measured(Words *words, const Trace *trace, Index earlier, Index later)
{
    const Index ops[] = {earlier, later}, swapped[] = {later, earlier};
    const Time alone[] = {trace_duration(trace, earlier), trace_duration(trace, later)};
    Time likely = pairing_time(trace, ops, alone, CASE_LIKELY), apart = alone[0] + alone[1],
         other_way = pairing_time(trace, swapped, (Time[]){alone[1], alone[0]}, CASE_LIKELY);
    add_time(words, trace, ops, alone, likely);
    Unit contested = use_contested(trace_use(trace, earlier), trace_use(trace, later));
    if (share_of(min_of(likely, apart) - other_way, apart) >= WORTH_A_CHANGE)
        words_sentence(words, "With %s launched first, %s: %s less.", trace_op_name(trace, later),
                       units_time(other_way).text, units_percent(share_of(apart - other_way, apart)).text);
    else if (contested != UNIT_COUNT && share_of(likely - max_of(alone[0], alone[1]), apart) >= WORTH_A_CHANGE)
        words_sentence(words, "By the counters, they would compete for %s.", unit_phrase(contested));
}

char *outlook_of_pair(const Trace *trace, Index earlier, Index later)
{
    const Footprint *first = trace_footprint(trace, earlier), *second = trace_footprint(trace, later);
    Words words = {0};
    if (pairing_is_known(trace, earlier, later))
        tell_measured(&words, trace, earlier, later);
    else if (!trace->uses && !fit_is_shut_out(first, second) &&
             first->sms_covered + second->sms_covered > greater(first->gpu.sms, second->gpu.sms))
        words_sentence(&words, "They would share SMs, and may slow each other: ccshim run --counters will settle it.");
    return words_take(&words);
}
