#include "answer/hang_words.h"

#include "base/sort.h"
#include "base/units.h"
#include "base/words.h"

#include <inttypes.h>

enum {
    RUNS_LISTED = 6,  /* of consecutive ranks: what fits a line */
    GROUPS_LISTED = 4 /* of ranks that do the same */
};

/* "rank 3", "ranks 0-2, 5" or "process 4242". Uses the list up. */
static void add_ranks(Words *words, const Standings *standings, Indices *members)
{
    bool has_ranks = true;
    FOR_EACH (member, *members)
        has_ranks &= standings->ranks.items[*member].rank >= 0;
    ARRAY(int64_t) names = {0};
    FOR_EACH (member, *members)
        ARRAY_ADD(names, has_ranks ? standings->ranks.items[*member].rank : standings->ranks.items[*member].pid);
    SORT(names, NULL);
    words_add(words, "%s%s", has_ranks ? "rank" : "process", names.count == 1 ? "" : has_ranks ? "s" : "es");
    size_t first = 0;
    for (size_t runs = 0, end; first < names.count && runs < RUNS_LISTED; first = end, runs++) {
        for (end = first + 1; end < names.count && names.items[end] == names.items[end - 1] + 1;)
            end++;
        words_add(words, "%s %" PRId64, first ? "," : "", names.items[first]);
        if (end > first + 1)
            words_add(words, "%s%" PRId64, end > first + 2 ? "-" : ", ", names.items[end - 1]);
    }
    if (first < names.count)
        words_add(words, " and %s more", units_count(names.count - first).text);
    free(names.items);
    free(members->items);
}

static void add_call(Words *words, const PastCall *call)
{
    words_add(words, "%s", call->kind ? collective_kind_name(call->kind) : "a collective");
    if (call->kind)
        words_add(words, " of %s", units_counted(call->bytes, "byte").text);
    if (call->root != NONE)
        words_add(words, " with root %u", call->root);
}

static void add_place(Words *words, const Hang *hang)
{
    if (hang->call.number == NO_NUMBER)
        words_add(words, "a graph's call");
    else
        words_add(words, "%s %s", collective_has_peer(hang->call.kind) ? "message" : "call",
                  units_count(hang->call.number + 1).text);
    words_add(words, " on communicator %" PRIx64, hang->communicator);
}

static char *describe_absence(const Standings *standings, const Hangs *all, const HangMember *member)
{
    Words words = {0};
    if (member->waits_in != NONE) {
        words_add(&words, "waits in ");
        add_place(&words, &all->items[member->waits_in]);
    } else if (member->early) {
        words_add(&words, "left no record of the last %s, and may have ended", units_time(member->early).text);
    } else {
        words_add(&words, "%s", strings_get(&standings->strings, standings->ranks.items[member->standing].doing));
    }
    return words_take(&words);
}

typedef struct {
    int64_t size;
    Text text;
    Indices members;
} Group;

typedef struct {
    Strings texts;
    Map places;
    ARRAY(Group) groups;
} Grouping;

static void put_in_group(Grouping *grouping, const char *text, Index standing)
{
    Text key = strings_add(&grouping->texts, text);
    Index *place = map_slot(&grouping->places, KEY(key));
    if (*place == NONE) {
        *place = (Index)grouping->groups.count;
        ARRAY_ADD(grouping->groups, {.text = key});
    }
    grouping->groups.items[*place].size++;
    ARRAY_ADD(grouping->groups.items[*place].members, standing);
}

/* The odd ones out come first. Uses the grouping up. */
static void add_groups(Words *words, const Standings *standings, Grouping *grouping)
{
    SORT(grouping->groups, NULL);
    for (size_t i = 0; i < grouping->groups.count; i++) {
        Group *group = &grouping->groups.items[i];
        if (i >= GROUPS_LISTED) {
            free(group->members.items);
            continue;
        }
        words_add(words, i ? "; " : " ");
        add_ranks(words, standings, &group->members);
        words_add(words, "%s %s", group->size > 1 ? " each" : "", strings_get(&grouping->texts, group->text));
    }
    words_add(words, grouping->groups.count > GROUPS_LISTED ? "; --json has the rest." : ".");
    free(grouping->groups.items);
    map_free(&grouping->places);
    strings_free(&grouping->texts);
}

static void add_disagreement(Words *words, const Standings *standings, const Hang *hang)
{
    words_add(words, "The ranks disagree on ");
    add_place(words, hang);
    words_add(words, ":");
    Grouping grouping = {0};
    FOR_EACH (member, hang->members) {
        if (!member->call)
            continue;
        Words call = {0};
        words_add(&call, "called ");
        add_call(&call, member->call);
        put_in_group(&grouping, call.text, member->standing);
        free(call.text);
    }
    add_groups(words, standings, &grouping);
    words_sentence(words, "One may have skipped a call, or taken another branch.");
}

static void add_wait(Words *words, const Standings *standings, const Hang *hang)
{
    Indices joined = {0};
    Grouping absent = {0};
    FOR_EACH (member, hang->members) {
        if (member->has_joined)
            ARRAY_ADD(joined, member->standing);
        else
            put_in_group(&absent, member->doing, member->standing);
    }
    words_add(words, "For %s, ", units_time(hang->call.age).text);
    const char *verb = joined.count == 1 ? "has" : "have";
    add_ranks(words, standings, &joined);
    words_add(words, " %s waited in ", verb);
    add_call(words, &hang->call);
    words_add(words, " (");
    add_place(words, hang);
    words_add(words, hang->may_be_later ? "), or in a later one." : ").");
    if (absent.groups.count) {
        words_sentence(words, "Not joined:");
        add_groups(words, standings, &absent);
    } else if (!hang->unrecorded) {
        words_sentence(words, "Each recorded rank has made that call. Look for earlier work that holds it back, "
                              "communicators used in different orders, or a fault of the network.");
    }
    if (hang->unrecorded)
        words_sentence(words, "%s of it left no record here: report on the traces of all ranks together.",
                       units_counted(hang->unrecorded, "more rank").text);
}

void hang_words_add(const Standings *standings, const Hangs *all, Hang *hang)
{
    FOR_EACH (member, hang->members)
        member->doing = member->has_joined ? NULL : describe_absence(standings, all, member);
    Words words = {0};
    if (hang->kind == HANG_DISAGREEMENT)
        add_disagreement(&words, standings, hang);
    else
        add_wait(&words, standings, hang);
    hang->text = words_take(&words);
}
