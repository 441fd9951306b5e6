#include "findings/choice.h"
#include "findings/keys.h"
#include "program.h"

#include <stdio.h>

#define ANY_DETAIL DETAIL_COUNT

/* What is left of a finding once its program is freed. `count` is 0 if there was none. */
typedef struct {
    Finding finding;
    size_t number;
    CureKind cure;
    char title[256], advice[512], key[256];
    Prospect prospect;
} Found;

/* The best with this cause and detail. Frees the program. */
static Found find(Program *program, Cause cause, Detail detail)
{
    const Report *report = program_end(program);
    Found found = {.prospect = report->findings.gpus[0]};
    FOR_EACH (finding, report->findings) {
        if (found.number || finding->reason.cause != cause ||
            (detail != ANY_DETAIL && finding->reason.detail != detail))
            continue;
        found.finding = *finding;
        found.number = (size_t)(finding - report->findings.items) + 1;
        found.cure = finding->cure.kinds[0];
        strncat(found.title, finding->title, sizeof found.title - 1);
        strncat(found.advice, finding->advice, sizeof found.advice - 1);
        strncat(found.key, finding->key, sizeof found.key - 1);
    }
    program_free(program);
    return found;
}

static void every_cure_has_the_words_that_its_basis_and_changes_need(void **state)
{
    for (CureKind kind = CURE_NOTHING + 1; kind < CURE_COUNT; kind++) {
        const CureInfo *cure = &cure_kinds[kind];
        assert_non_null(cure->advice[DIALECT_CUDA]);
        assert_true(!cure->parts[0].is_used || (cure->phrase && cure->names[0]));
        assert_int_equal(cure->condition != NULL, cure->basis > BASIS_PROVED);
        assert_true(cure->basis != BASIS_GUESSED || (cure->condition && strchr(cure->condition, '?')));
        for (const CurePart *part = cure->parts; part < cure->parts + CURE_PARTS && part->is_used; part++) {
            const ChangeInfo *change = &change_kinds[part->kind];
            if (cure->basis == BASIS_PROVED)
                assert_true(change_can_honour_data(part->kind));
            else
                assert_true(!change->drops_order || (cure->drops_order && cure->basis != BASIS_SURE));
            assert_true(!change->value || part->value == FROM_FINDING ||
                        (part->value >= change->least && part->value <= change->most));
        }
    }
}

/* A call that waits for `first`, and then a kernel of 1,000 us. */
static Found held_by(const char *call, CctCallKind kind, const char *next, uint32_t stream, const char *framework)
{
    Program program = program_new();
    if (framework)
        program_use(&program, framework);
    program_launch(&program, "first", 10, 1000);
    program_hold(&program, call, kind, 0);
    program.now += 300;
    program_launch(&program, next, stream, 1000);
    return find(&program, kind == CCT_CALL_DEVICE_SYNC ? CAUSE_HOST_SYNC : CAUSE_IMPLICIT_SYNC, ANY_DETAIL);
}

static void what_a_call_is_decides_its_cure(void **state)
{
    assert_int_equal(held_by("cuMemFree", CCT_CALL_FREE, "second", 11, NULL).cure, CURE_REUSE_DEVICE_MEMORY);
    assert_int_equal(held_by("cuMemFreeHost", CCT_CALL_FREE, "second", 11, NULL).cure, CURE_REUSE_PINNED_MEMORY);
    assert_int_equal(held_by("cuCtxSetLimit", CCT_CALL_OTHER, "second", 11, NULL).cure, CURE_CALL_LATER);
    assert_int_equal(held_by("cuCtxSynchronize", CCT_CALL_DEVICE_SYNC, "first", 11, NULL).cure, CURE_WAIT_LATER);
    assert_int_equal(held_by("cuCtxSynchronize", CCT_CALL_DEVICE_SYNC, "second", 11, NULL).cure, CURE_STREAM_WAIT);
}

static void a_gain_that_holds_with_every_order_kept_is_sure_and_warns_of_no_race(void **state)
{
    Found sure = held_by("cuMemFree", CCT_CALL_FREE, "second", 10, NULL),
          declared = held_by("cuMemFree", CCT_CALL_FREE, "second", 11, NULL);
    assert_int_equal(sure.finding.cure.basis, BASIS_SURE);
    assert_near(sure.finding.gain, us(300), us(15));
    assert_lacks(sure.advice, "race");
    assert_int_equal(declared.finding.cure.basis, BASIS_DECLARED);
    assert_near(declared.finding.gain, us(1000), us(15));
    assert_near(declared.finding.sure_gain, us(300), us(15));
    assert_holds(declared.advice, "race");
}

static void advice_is_in_the_frameworks_words_and_names_the_work(void **state)
{
    assert_holds(held_by("cuMemFree", CCT_CALL_FREE, "second", 11, NULL).advice, "cudaFreeAsync");
    assert_holds(held_by("cuMemFree", CCT_CALL_FREE, "second", 11, "pytorch").advice, "torch.cuda.empty_cache");
    assert_holds(held_by("cuMemFree", CCT_CALL_FREE, "second", 11, "cupy").advice, "CuPy");
    Found found = held_by("cuCtxSynchronize", CCT_CALL_DEVICE_SYNC, "second", 11, NULL);
    assert_holds(found.title, "until first ends");
    assert_holds(found.advice, "after first");
    assert_holds(found.advice, "before second");
}

static Found behind_event(const char *blocker, const char *waiter, uint32_t stream, BuiltWork work)
{
    Program program = program_new();
    program_add_launch(&program, blocker, 10, 1000, work);
    program_join(&program, 10, stream);
    program_launch(&program, waiter, stream, 1000);
    return find(&program, CAUSE_EVENT_WAIT, ANY_DETAIL);
}

static void dropping_an_event_is_a_guess_and_never_offered_for_communication(void **state)
{
    Found found = behind_event("produce", "consume", 11, (BuiltWork){0});
    assert_int_equal(found.finding.cure.basis, BASIS_GUESSED);
    assert_near(found.finding.gain_share, 0.5, 0.01);
    assert_int_equal(found.prospect.gain, 0);
    found = behind_event("ncclDevKernel_AllReduce", "consume", 11, (BuiltWork){0});
    assert_int_equal(found.cure, CURE_COMMUNICATION);
    assert_int_equal(found.finding.gain, 0);
    assert_int_equal(behind_event("produce", "consume", 11, (BuiltWork){BUILT_FULL}).cure, CURE_BLOCKER_FILLS);
}

static void a_key_depends_on_the_kernels_and_not_on_streams_or_demanglers(void **state)
{
    Found found = behind_event("produce<4>", "consume<true>", 11, (BuiltWork){0});
    assert_string_equal(found.key, behind_event("produce<(int)4>", "consume<(bool)1>", 12, (BuiltWork){0}).key);
    assert_string_not_equal(found.key, behind_event("produce<8>", "consume<true>", 11, (BuiltWork){0}).key);
    assert_string_not_equal(found.key, behind_event("produce<4>", "consume<false>", 11, (BuiltWork){0}).key);
    char *name = keys_plain_name("void <unnamed>::fill<16ul, false>(float *)");
    assert_string_equal(name, "voidfill160");
    free(name);
}

static Found host_function(void)
{
    Program program = program_new();
    program_launch(&program, "first", 10, 1000);
    program_call(&program, "cuLaunchHostFunc", CCT_CALL_HOST_FUNCTION, 3, .stream = 10);
    program.tails[10] += 2000;
    program_launch(&program, "second", 10, 1000);
    return find(&program, CAUSE_HOST_FUNCTION, ANY_DETAIL);
}

static void moving_a_host_function_wins_its_time(void **state)
{
    assert_near(host_function().finding.gain, us(2000), us(15));
}

static Found short_of_room(uint32_t blocks)
{
    Program program = program_new();
    program_launch(&program, "large", 10, 4000, .grid = 4 * 264, .block = 1024);
    program.tails[11] = program.tails[10];
    program_launch(&program, "small", 11, 2000, .grid = blocks, .block = 1024);
    return find(&program, CAUSE_RESOURCES, ANY_DETAIL);
}

static void work_under_a_quarter_of_its_blockers_size_should_go_first(void **state)
{
    assert_true(short_of_room(65).finding.delays_small_work);
    assert_int_equal(short_of_room(66).cure, CURE_GPU_FULL);
    Found found = short_of_room(1);
    assert_int_equal(found.cure, CURE_PRIORITY);
    assert_near(found.finding.gain_share, 1.0 / 3, 0.02);
}

static Found gaps(int count, double kernel, double hand_over)
{
    Program program = program_new();
    char name[32];
    program_launch(&program, "ahead", 10, 200);
    program.hand_over = hand_over;
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "kernel%d", i);
        program_launch(&program, name, 10, kernel);
    }
    return find(&program, CAUSE_SAME_STREAM, DETAIL_GAPS);
}

static void sixteen_gaps_that_are_a_twentieth_of_a_chain_want_a_graph(void **state)
{
    assert_int_equal(gaps(16, 2, 3).cure, CURE_GRAPH);
    assert_int_equal(gaps(15, 2, 3).number, 0);
    assert_int_equal(gaps(40, 50, 3).cure, CURE_GRAPH);
    assert_int_equal(gaps(40, 56, 3).number, 0);
}

static Found late_launches(double allocation, double own_work)
{
    Program program = program_new();
    for (int i = 0; i < 100; i++) {
        if (allocation)
            program_call(&program, "cuMemAlloc", CCT_CALL_ALLOC, allocation);
        program.now += own_work;
        program_launch(&program, "work", 10, 1);
    }
    return find(&program, CAUSE_LAUNCH_LATENCY, ANY_DETAIL);
}

static void launch_latency_is_cured_by_what_takes_the_hosts_time(void **state)
{
    assert_int_equal(late_launches(0, 10).cure, CURE_GRAPH);
    assert_holds(late_launches(0, 90).title, "cannot launch as fast");
    assert_holds(late_launches(0, 110).title, "own work");
    assert_int_not_equal(late_launches(30, 45).finding.culprit, NONE);
    assert_int_equal(late_launches(20, 45).finding.culprit, NONE);
}

static Found lonely(const char *name, double length, uint32_t blocks, Cause cause)
{
    Program program = program_new();
    program_launch(&program, name, 10, length, .grid = blocks, .block = 1024);
    return find(&program, cause, ANY_DETAIL);
}

static void a_long_kernel_on_under_half_the_sms_is_underfilled(void **state)
{
    assert_int_equal(lonely("work", 100, 65, CAUSE_UNDERFILLED).cure, CURE_MORE_BLOCKS);
    assert_int_equal(lonely("work", 99, 65, CAUSE_UNDERFILLED).number, 0);
    assert_int_equal(lonely("work", 100, 66, CAUSE_UNDERFILLED).number, 0);
    assert_int_equal(lonely("cutlass_gemm", 100, 65, CAUSE_UNDERFILLED).cure, CURE_LARGER_BATCH);
    assert_near(lonely("work", 1000, 33, CAUSE_UNDERFILLED).finding.gain_share, 0.75, 0.01);
}

static void a_thin_last_wave_is_a_tail_while_it_wastes_a_tenth(void **state)
{
    assert_holds(lonely("work", 1000, 264 + 4, CAUSE_TAIL).advice, "264 blocks");
    assert_int_equal(lonely("work", 1000, 264 + 66, CAUSE_TAIL).number, 0);
    assert_int_equal(lonely("work", 1000, 8 * 264 + 4, CAUSE_TAIL).cure, CURE_WHOLE_WAVES);
    assert_int_equal(lonely("work", 1000, 9 * 264 + 4, CAUSE_TAIL).number, 0);
}

/* A kernel of one full wave and 1,000 us starts beside a neighbour that stays for `held`. */
static Found squeezed(uint32_t neighbours_blocks, double held)
{
    Program program = program_new();
    program_launch(&program, "neighbour", 10, held + 4, .grid = neighbours_blocks, .block = 1024);
    program_launch(&program, "work", 11, 1000, BUILT_FULL);
    return find(&program, CAUSE_CONTENTION, DETAIL_EXTRA_WAVE);
}

static void a_neighbour_that_keeps_a_few_blocks_out_for_long_costs_a_wave(void **state)
{
    assert_holds(squeezed(12, 250).advice, "252 blocks");
    assert_int_equal(squeezed(12, 249).number, 0);
    assert_int_equal(squeezed(132, 500).cure, CURE_FIT_GRID);
    assert_int_equal(squeezed(133, 500).number, 0);
}

static Found slowed(double alone, double beside)
{
    Program program = program_new();
    for (int step = 0; step < 6; step++) {
        program_launch(&program, "work", 10, alone);
        program_sync(&program, 0);
        program_launch(&program, "neighbour", 11, 2 * beside);
        program_launch(&program, "work", 10, beside);
        program_sync(&program, 0);
    }
    return find(&program, CAUSE_CONTENTION, DETAIL_NONE);
}

static void contention_is_a_tenth_and_a_hand_over_more(void **state)
{
    Found found = slowed(1000, 1101);
    assert_int_equal(found.cure, CURE_EXPECT_LITTLE);
    assert_int_equal(found.finding.ns, us(101) * (Time)found.finding.count);
    assert_int_equal(slowed(1000, 1099).number, 0);
    assert_int_equal(slowed(50, 70).cure, CURE_EXPECT_LITTLE);
    assert_int_equal(slowed(50, 69).number, 0);
}

static Found partitions(double busy, double idle)
{
    Program program = program_new();
    program_partition(&program, 2, 64);
    program_launch(&program, "busy", 10, busy, .grid = 6400, .block = 1024);
    program_partition(&program, 3, 68);
    program_launch(&program, "idle", 11, idle, .grid = 6800, .block = 1024);
    return find(&program, CAUSE_UNDERFILLED, DETAIL_PARTITION);
}

static void sms_go_to_the_busier_partition_until_both_end_together(void **state)
{
    Found found = partitions(3000, 1000);
    assert_holds(found.advice, "96 SMs");
    assert_near(found.finding.gain_share, 1.0 / 3, 0.02);
    assert_int_equal(partitions(3000, 2900).number, 0);
}

static void many_small_copies_are_one_finding_and_win_their_starts(void **state)
{
    Program program = program_new();
    program_launch(&program, "work", 10, 1000);
    for (int i = 0; i < 100; i++)
        program_download(&program, 10, 3, .bytes = 400);
    Found found = find(&program, CAUSE_SAME_STREAM, DETAIL_SMALL_COPIES);
    assert_int_equal(found.finding.count, 100);
    assert_int_equal(found.finding.amount, 40000);
    assert_near(found.finding.gain, us(370), us(30));
}

static Found round_trip(const char *next)
{
    Program program = program_new();
    program_launch(&program, "first", 10, 1000);
    program_download(&program, 10, 1000);
    program_upload(&program, 10, 1000);
    program_launch(&program, next, 10, 1000);
    return find(&program, CAUSE_SAME_STREAM, DETAIL_ROUND_TRIP);
}

static void a_round_trip_is_a_guess_if_the_upload_may_be_the_next_input(void **state)
{
    assert_int_equal(round_trip("second").finding.cure.basis, BASIS_DECLARED);
    assert_near(round_trip("second").finding.gain_share, 0.5, 0.01);
    assert_int_equal(round_trip("first").finding.cure.basis, BASIS_GUESSED);
}

/* A gap on the host that costs this share of the run. */
static Found gap_of(double share)
{
    Program program = program_new();
    program_launch(&program, "first", 10, 2000, BUILT_FULL);
    program.now += 2000 + share * 100000;
    program_launch(&program, "second", 10, (1 - share) * 100000 - 2000, BUILT_FULL);
    return find(&program, CAUSE_HOST_GAP, ANY_DETAIL);
}

static void a_gain_counts_from_one_percent_and_is_read_from_two(void **state)
{
    Found none = gap_of(0.009), slight = gap_of(0.011), small = gap_of(0.019), notable = gap_of(0.021);
    assert_int_equal(none.finding.gain, 0);
    assert_near(slight.finding.gain_share, 0.011, 0.0005);
    assert_false(gains_is_worth_reading(&small.finding) || small.finding.is_in_headline);
    assert_true(gains_is_worth_reading(&notable.finding) && notable.finding.is_in_headline);
}

static Finding priced(double share, Basis basis)
{
    return (Finding){.gain = (Time)(1e6 * share), .gain_share = share, .cure.basis = basis};
}

static bool ranks_above(Finding a, Finding b)
{
    return gains_compare(&a, &b) < 0 && gains_compare(&b, &a) > 0;
}

static void a_guess_ranks_below_all_that_wins_five_percent(void **state)
{
    assert_true(ranks_above(priced(0.05, BASIS_SURE), priced(0.9, BASIS_GUESSED)));
    assert_true(ranks_above(priced(0.9, BASIS_GUESSED), priced(0.049, BASIS_SURE)));
    assert_true(ranks_above(priced(0.3, BASIS_DECLARED), priced(0.2, BASIS_SURE)));
    assert_true(ranks_above(priced(0.01, BASIS_SURE), (Finding){.ns = SECOND}));
    assert_true(ranks_above((Finding){.ns = 1}, (Finding){.ns = SECOND, .reason.cause = CAUSE_TRACER}));
    assert_true(
        ranks_above((Finding){.ns = 1, .reason.cause = CAUSE_TRACER}, (Finding){.ns = SECOND, .is_warm_up = true}));
    Finding modest = priced(0.049, BASIS_GUESSED), notable = priced(0.05, BASIS_GUESSED);
    assert_false(gains_is_worth_reading(&modest));
    assert_true(gains_is_worth_reading(&notable));
}

static void calls_with_one_cure_are_one_finding(void **state)
{
    Program program = program_new();
    program_launch(&program, "first", 10, 1000);
    program_hold(&program, "cuMemFree", CCT_CALL_FREE, 0);
    program_call(&program, "cuMemAlloc", CCT_CALL_ALLOC, 500);
    program_launch(&program, "second", 11, 1000);
    const Report *report = program_end(&program);
    size_t count = 0;
    FOR_EACH (finding, report->findings)
        count += finding->cure.kinds[0] == CURE_REUSE_DEVICE_MEMORY;
    assert_int_equal(count, 1);
    assert_near(report->findings.items[0].gain, us(1500), us(15));
    program_free(&program);
}

/* Either of two calls alone holds the host until `first` ends. */
static Found held_twice(double second)
{
    Program program = program_new();
    program_launch(&program, "first", 10, 1000);
    program_hold(&program, "cuMemFree", CCT_CALL_FREE, 0);
    program_sync(&program, 0);
    program_launch(&program, "first", 11, second);
    return find(&program, CAUSE_IMPLICIT_SYNC, ANY_DETAIL);
}

static void two_cures_that_win_a_tenth_more_together_are_one(void **state)
{
    Found found = held_twice(8500);
    assert_int_equal(found.finding.cure.kinds[1], CURE_WAIT_LATER);
    assert_near(found.finding.gain, us(1000), us(15));
    assert_holds(found.advice, "cudaFreeAsync");
    assert_holds(found.advice, "cudaDeviceSynchronize");
    assert_int_equal(held_twice(9500).finding.cure.kinds[1], CURE_NOTHING);
}

/* Beside a gap on the host that is a fifth of the run. */
static double together_with_a_slow_call(double length)
{
    Program program = program_new();
    program_launch(&program, "first", 10, 10, BUILT_FULL);
    program.now += 2000;
    program_launch(&program, "second", 10, 10, BUILT_FULL);
    program_call(&program, "cuMemHostAlloc", CCT_CALL_ALLOC, length);
    program_launch(&program, "third", 10, 8000 - length, BUILT_FULL);
    return find(&program, CAUSE_SLOW_CALL, ANY_DETAIL).prospect.gain_share;
}

static void a_further_cure_joins_the_best_if_it_adds_five_points(void **state)
{
    assert_near(together_with_a_slow_call(550), 0.255, 0.005);
    assert_near(together_with_a_slow_call(450), 0.2, 0.005);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cure_has_the_words_that_its_basis_and_changes_need),
        cmocka_unit_test(what_a_call_is_decides_its_cure),
        cmocka_unit_test(a_gain_that_holds_with_every_order_kept_is_sure_and_warns_of_no_race),
        cmocka_unit_test(advice_is_in_the_frameworks_words_and_names_the_work),
        cmocka_unit_test(dropping_an_event_is_a_guess_and_never_offered_for_communication),
        cmocka_unit_test(a_key_depends_on_the_kernels_and_not_on_streams_or_demanglers),
        cmocka_unit_test(moving_a_host_function_wins_its_time),
        cmocka_unit_test(work_under_a_quarter_of_its_blockers_size_should_go_first),
        cmocka_unit_test(sixteen_gaps_that_are_a_twentieth_of_a_chain_want_a_graph),
        cmocka_unit_test(launch_latency_is_cured_by_what_takes_the_hosts_time),
        cmocka_unit_test(a_long_kernel_on_under_half_the_sms_is_underfilled),
        cmocka_unit_test(a_thin_last_wave_is_a_tail_while_it_wastes_a_tenth),
        cmocka_unit_test(a_neighbour_that_keeps_a_few_blocks_out_for_long_costs_a_wave),
        cmocka_unit_test(contention_is_a_tenth_and_a_hand_over_more),
        cmocka_unit_test(sms_go_to_the_busier_partition_until_both_end_together),
        cmocka_unit_test(many_small_copies_are_one_finding_and_win_their_starts),
        cmocka_unit_test(a_round_trip_is_a_guess_if_the_upload_may_be_the_next_input),
        cmocka_unit_test(a_gain_counts_from_one_percent_and_is_read_from_two),
        cmocka_unit_test(a_guess_ranks_below_all_that_wins_five_percent),
        cmocka_unit_test(calls_with_one_cure_are_one_finding),
        cmocka_unit_test(two_cures_that_win_a_tenth_more_together_are_one),
        cmocka_unit_test(a_further_cure_joins_the_best_if_it_adds_five_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
