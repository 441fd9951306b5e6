#include "built.h"
#include "read/kineto/kineto.h"
#include "read/nsight/nsight.h"
#include "trace/tracer_cost.h"
#include "unit.h"

static Time cost_in_call(const Tracer *source, CctCallKind kind, double own_time, uint64_t ops)
{
    Built built = built_new();
    built.trace.processes.items[0].other_tracer = source;
    const Call *call = built_call(&built, "cuCall", kind, 0, own_time);
    Time cost = tracer_cost_in_call(&built.trace, call, us(own_time), ops);
    built_free(&built);
    return cost;
}

static Time cost_in_gap(const Tracer *source, const char *framework, double gap)
{
    Built built = built_new();
    built.trace.processes.items[0].other_tracer = source;
    built.trace.processes.items[0].framework = framework ? strings_add(&built.trace.strings, framework) : 0;
    const Call *call = built_call(&built, "cuLaunchKernel", CCT_CALL_LAUNCH, 0, 3);
    Time cost = tracer_cost_in_gap(&built.trace, call, us(gap));
    built_free(&built);
    return cost;
}

static void every_source_costs_a_launch_a_microsecond_or_two_and_another_call_less(void **state)
{
    const Tracer *tracers[] = {NULL, &kineto_tracer, &nsight_tracer};
    for (size_t i = 0; i < COUNT_OF(tracers); i++) {
        const Tracer *source = tracers[i];
        assert_in_range(cost_in_call(source, CCT_CALL_LAUNCH, 10, 1), 1000, 2500);
        assert_in_range(cost_in_call(source, CCT_CALL_EVENT_RECORD, 10, 0), 200, 900);
        assert_in_range(cost_in_gap(source, NULL, 5000), 500, 2000);
        assert_in_range(cost_in_gap(source, "jax", 5000), 2000, 30000);
    }
}

static void the_tracer_is_at_most_three_fifths_of_a_call(void **state)
{
    assert_int_equal(cost_in_call(NULL, CCT_CALL_LAUNCH, 1, 1), 600);
    assert_int_equal(cost_in_call(NULL, CCT_CALL_LAUNCH, 5, 1), cost_in_call(NULL, CCT_CALL_LAUNCH, 500, 1));
}

static void a_graphs_launch_is_quick_untraced_unless_its_nodes_cannot_account_for_its_time(void **state)
{
    assert_int_equal(cost_in_call(NULL, CCT_CALL_GRAPH_LAUNCH, 5, 100), 0);
    assert_int_equal(cost_in_call(NULL, CCT_CALL_GRAPH_LAUNCH, 105.3, 100), us(100));
    assert_int_equal(cost_in_call(NULL, CCT_CALL_GRAPH_LAUNCH, 9000, 100), us(500));
}

static void the_cost_in_a_gap_grows_with_it_up_to_a_limit(void **state)
{
    assert_int_equal(cost_in_gap(NULL, NULL, -5), 0);
    assert_int_equal(cost_in_gap(NULL, NULL, 4), 2 * cost_in_gap(NULL, NULL, 2));
    assert_int_equal(cost_in_gap(NULL, NULL, 4000), cost_in_gap(NULL, NULL, 2000));
    assert_true(cost_in_gap(&kineto_tracer, "pytorch", 20) > cost_in_gap(NULL, "pytorch", 20));
}

static void no_delay_loses_more_than_it_has(void **state)
{
    Built built = built_new();
    Op kernel = *built_kernel(&built, "work", 10, 5, 7, 20),
       copy = *built_copy(&built, CCT_TRANSFER_UPLOAD, 10, 9, 22, 30);
    assert_int_equal(tracer_cost_before_start(&built.trace, &kernel, 150), 150);
    assert_int_equal(tracer_cost_before_start(&built.trace, &kernel, 2000), 200);
    assert_int_equal(tracer_cost_before_start(&built.trace, &kernel, -50), 0);
    assert_int_equal(tracer_cost_before_start(&built.trace, &copy, 2000), 0);
    assert_int_equal(tracer_cost_between_copies(1000), 1000);
    assert_int_equal(tracer_cost_between_copies(3000), 1300);
    built_free(&built);
}

static bool is_slowed(double length, int nodes)
{
    Built built = built_new();
    built.trace.processes.items[0].uses_graphs = true;
    built_call(&built, "cuGraphLaunch", CCT_CALL_GRAPH_LAUNCH, 0, length, .stream = 10, .object = 1);
    for (int i = 0; i < nodes; i++)
        built_kernel_only(&built, "node", 10, length + 2 * i, length + 2 * i + 1, .node = (1ULL << 32) + i);
    bool slowed = built_link(&built)->calls.items[0].is_slowed_by_tracer;
    built_free(&built);
    return slowed;
}

static void a_long_graph_launch_is_the_tracers_if_most_of_it_is(void **state)
{
    assert_false(is_slowed(20, 10));
    assert_true(is_slowed(21, 10));
    assert_true(is_slowed(99, 10));
    assert_false(is_slowed(100, 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_source_costs_a_launch_a_microsecond_or_two_and_another_call_less),
        cmocka_unit_test(the_tracer_is_at_most_three_fifths_of_a_call),
        cmocka_unit_test(a_graphs_launch_is_quick_untraced_unless_its_nodes_cannot_account_for_its_time),
        cmocka_unit_test(the_cost_in_a_gap_grows_with_it_up_to_a_limit),
        cmocka_unit_test(no_delay_loses_more_than_it_has),
        cmocka_unit_test(a_long_graph_launch_is_the_tracers_if_most_of_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
