#include "gpu/cards.h"
#include "gpu/floor.h"
#include "unit.h"

#include <math.h>

static const Demand none;

/* Two of these blocks fill an SM, and 264 the GPU. */
static Footprint halves(uint32_t blocks)
{
    GpuLimits gpu;
    assert_true(cards_find("sm_90", &gpu));
    gpu.sms = 132;
    return footprint_of(&gpu, &(Shape){.grid = {blocks, 1, 1}, .block = {1024, 1, 1}, .registers = 16});
}

/* Of two kernels that do not slow each other, by their blocks and the time of each block. */
static double time_of(uint32_t first_blocks, double first_time, uint32_t second_blocks, double second_time, Job second)
{
    Footprint footprints[] = {halves(first_blocks), halves(second_blocks)};
    Job jobs[] = {{0, &footprints[0], &none, first_time, 0, false, false},
                  {1, &footprints[1], &none, second_time, second.priority, second.ignores_room, false}};
    return floor_time_together(jobs, COUNT_OF(jobs));
}

static void blocks_that_find_no_room_take_their_whole_time_later(void **state)
{
    assert_float_equal(time_of(8, 1000, 256, 3000, (Job){0}), 3000, 1);
    assert_float_equal(time_of(8, 1000, 257, 3000, (Job){0}), 4000, 1);
    assert_float_equal(time_of(8, 9000, 257, 5000, (Job){0}), 10000, 1);
    assert_float_equal(time_of(8, 1000, 257, 3000, (Job){.ignores_room = true}), 3000, 1);
}

static void a_kernel_waits_for_the_last_wave_of_another_unless_it_outranks_it(void **state)
{
    assert_float_equal(time_of(264 * 100 + 1, 10, 1, 5000, (Job){0}), 6000, 1);
    assert_float_equal(time_of(264 * 100, 10, 1, 5000, (Job){0}), 6000, 1);
    assert_float_equal(time_of(264 * 100, 10, 1, 5000, (Job){.priority = -1}), 5000, 1);
}

static void many_waves_use_the_room_that_is_left(void **state)
{
    assert_float_equal(time_of(132, 1000, 264 * 100, 10, (Job){0}), 1500, 11);
    Footprint vast = halves(INT32_MAX);
    assert_float_equal(1 / floor_block_share(&vast, &none), ceil(vast.occupancy.waves), 1);
}

static void an_evicted_kernel_tells_how_long_its_blocks_should_have_been(void **state)
{
    Footprint footprint = halves(8);
    for (int tenths = 5; tenths <= 15; tenths += 10) {
        Floor floor = floor_new(&footprint.gpu);
        floor_add(&floor, &(Job){7, &footprint, &none, 1000, 0, false, true});
        for (double left = 100 * tenths; left > 0;) {
            double step = lesser(left, floor_settle(&floor));
            floor_advance(&floor, step);
            left -= step;
        }
        assert_int_equal(floor.ended.count, 0);
        assert_float_equal(floor_evict(&floor, 7), tenths / 10.0, 1e-6);
        assert_true(isinf(floor_settle(&floor)));
        floor_free(&floor);
    }
}

/* Of two kernels of as many blocks, each of which takes 1 alone. */
static double time_of_uses(uint32_t blocks, KernelUse first, KernelUse second, Case which)
{
    Footprint footprint = halves(blocks);
    Demand demands[] = {demand_of_use(&first, &footprint, which), demand_of_use(&second, &footprint, which)};
    Job jobs[COUNT_OF(demands)];
    for (Index i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = (Job){i, &footprint, &demands[i], 1e6 * floor_block_share(&footprint, &demands[i]), 0, false, false};
    return floor_time_together(jobs, COUNT_OF(jobs)) / 1e6;
}

#define USE(...) ((KernelUse){.shares = {__VA_ARGS__}, .is_known = true})

static void memory_is_shared_by_all_and_arithmetic_only_on_one_sm(void **state)
{
    KernelUse stream = USE([USE_DRAM_READ] = 0.92F), full = USE([USE_ISSUE] = 1), half = USE([USE_ISSUE] = 0.5F);
    assert_float_equal(time_of_uses(66, stream, stream, CASE_LIKELY), 2, 0.1);
    assert_float_equal(time_of_uses(132, full, full, CASE_LIKELY), 2, 0.1);
    assert_float_equal(time_of_uses(66, half, half, CASE_LIKELY), 1, 0.01);
}

static void the_cases_lie_on_both_sides_and_a_missing_counter_is_no_load(void **state)
{
    KernelUse light = USE([USE_DRAM_READ] = 0.4F, [USE_FP64] = -1);
    double likely = time_of_uses(132, light, light, CASE_LIKELY);
    assert_true(likely > 1.05 && likely < 1.6);
    assert_true(time_of_uses(132, light, light, CASE_BEST) <= likely);
    assert_true(time_of_uses(132, light, light, CASE_WORST) >= likely);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_that_find_no_room_take_their_whole_time_later),
        cmocka_unit_test(a_kernel_waits_for_the_last_wave_of_another_unless_it_outranks_it),
        cmocka_unit_test(many_waves_use_the_room_that_is_left),
        cmocka_unit_test(an_evicted_kernel_tells_how_long_its_blocks_should_have_been),
        cmocka_unit_test(memory_is_shared_by_all_and_arithmetic_only_on_one_sm),
        cmocka_unit_test(the_cases_lie_on_both_sides_and_a_missing_counter_is_no_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
