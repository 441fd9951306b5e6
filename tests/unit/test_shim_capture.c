#include "capture/stack_plan.h"
#include "capture/watched_calls.h"
#include "core/stretches.h"
#include "unit.h"

#include <cupti.h>

static CctCallKind kind_of(const char *name)
{
    assert_non_null(watched_call_find(name));
    return watched_call_find(name)->kind;
}

static void a_call_is_watched_in_every_version(void **state)
{
    assert_int_equal(kind_of("cuStreamSynchronize"), CCT_CALL_STREAM_SYNC);
    assert_int_equal(kind_of("cuStreamSynchronize_v9_ptsz"), CCT_CALL_STREAM_SYNC);
    assert_int_equal(kind_of("cuMemcpyHtoDAsync_v2"), CCT_CALL_COPY);
    assert_int_equal(kind_of("cuMemcpyHtoD_v2"), CCT_CALL_COPY_BLOCKING);
}

static void every_way_to_begin_or_end_a_capture_is_watched(void **state)
{
    assert_int_equal(kind_of("cuStreamBeginCaptureToCig"), CCT_CALL_CAPTURE_BEGIN);
    assert_int_equal(kind_of("cuStreamBeginRecaptureToGraph_ptsz"), CCT_CALL_CAPTURE_BEGIN);
    assert_int_equal(kind_of("cuStreamEndCaptureToCig"), CCT_CALL_CAPTURE_END);
}

static void queued_work_that_leaves_no_record_names_its_stream(void **state)
{
    static const struct {
        const char *name;
        size_t stream;
    } calls[] = {
        {"cuMemMapArrayAsync", offsetof(cuMemMapArrayAsync_params, hStream)},
        {"cuGraphicsMapResources_ptsz", offsetof(cuGraphicsMapResources_ptsz_params, hStream)},
#if CUDA_VERSION >= 13000
        {"cuMemPrefetchBatchAsync", offsetof(cuMemPrefetchBatchAsync_params, hStream)},
        {"cuMemDiscardBatchAsync", offsetof(cuMemDiscardBatchAsync_params, hStream)},
        {"cuMemDiscardAndPrefetchBatchAsync", offsetof(cuMemDiscardAndPrefetchBatchAsync_params, hStream)},
        {"cuMemBatchDecompressAsync", offsetof(cuMemBatchDecompressAsync_params, stream)},
#endif
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        assert_int_equal(kind_of(calls[i].name), CCT_CALL_STREAM_WORK);
        assert_int_equal(watched_call_find(calls[i].name)->stream, calls[i].stream + 1);
    }
}

static void calls_that_may_be_slow_are_kept_when_they_are(void **state)
{
    static const char *const names[] = {"cuIpcOpenMemHandle_v2", "cuIpcCloseMemHandle", "cuCtxEnablePeerAccess",
                                        "cuLinkComplete", "cuGreenCtxCreate"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        assert_int_equal(kind_of(names[i]), CCT_CALL_OTHER);
        assert_true(watched_call_find(names[i])->options & WATCH_IF_SLOW);
    }
}

static void a_longer_name_is_another_call(void **state)
{
    assert_null(watched_call_find("cuStreamSynchronizeSomething"));
    assert_null(watched_call_find("cuCtxGetCurrent"));
}

static void a_suffix_says_whose_default_stream_is_meant(void **state)
{
    assert_true(watched_call_is_per_thread("cuLaunchKernel_ptsz"));
    assert_true(watched_call_is_per_thread("cuMemcpyHtoD_v2_ptds"));
    assert_false(watched_call_is_per_thread("cuMemcpyHtoD_v2"));
}

static void stacks_take_under_a_hundredth_of_a_run_of_slow_calls(void **state)
{
    enum {
        CALLS = 100000,
        CALL_NS = 1000000,
        STACK_NS = 100000
    };
    static ThreadLog log;
    stretches_configure(false, 0);
    stack_plan_prepare();
    uint64_t spent = 0;
    for (uint32_t i = 1; i <= CALLS; i++) {
        FinishedCall call = {
            .start = (uint64_t)i * CALL_NS, .duration = CALL_NS - 1, .kind = CCT_CALL_FREE, .correlation = i};
        StackReason reason = stack_plan_decide(&log, &call);
        if (reason == STACK_NONE)
            continue;
        stack_plan_charge(reason, &call, STACK_NS);
        spent += STACK_NS;
    }
    assert_in_range(spent, (uint64_t)CALLS * CALL_NS / 1000, (uint64_t)CALLS * CALL_NS / 100);
}

static unsigned stacks_of_waits(ThreadLog *log, unsigned count, uint64_t duration, uint64_t name)
{
    static uint64_t now;
    unsigned stacks = 0;
    while (count--) {
        FinishedCall call = {.start = now += duration, .duration = duration, .name = name, .kind = CCT_CALL_FREE};
        stacks += stack_plan_decide(log, &call) == STACK_WAITED;
    }
    return stacks;
}

static void a_brief_wait_that_repeats_seldom_gets_a_stack(void **state)
{
    (void)state;
    static ThreadLog log;
    stretches_configure(false, 0);
    stack_plan_prepare();
    assert_int_equal(stacks_of_waits(&log, 32, 50000, 1), 32);
    assert_int_equal(stacks_of_waits(&log, 170, 50000, 1), 10);
    assert_int_equal(stacks_of_waits(&log, 1, 50000, 2), 1);
    assert_int_equal(stacks_of_waits(&log, 170, 500000, 1), 170);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_watched_in_every_version),
        cmocka_unit_test(every_way_to_begin_or_end_a_capture_is_watched),
        cmocka_unit_test(queued_work_that_leaves_no_record_names_its_stream),
        cmocka_unit_test(calls_that_may_be_slow_are_kept_when_they_are),
        cmocka_unit_test(a_longer_name_is_another_call),
        cmocka_unit_test(stacks_take_under_a_hundredth_of_a_run_of_slow_calls),
        cmocka_unit_test(a_brief_wait_that_repeats_seldom_gets_a_stack),
        cmocka_unit_test(a_suffix_says_whose_default_stream_is_meant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
