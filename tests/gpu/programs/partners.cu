// partners time|serial|together < PLAN: runs groups of kernels. tests/support/partners.py writes the plan:
//   kernel KIND A B C AMOUNT MICROSECONDS     without an amount, `time` finds the one that takes that long
//   group KERNEL...                           each by its place in the plan
// `time` prints each kernel's amount and time alone, and when the kernels of each group end if they start together.
// `serial` and `together` run each group once, in an NVTX range of its number, for a recording.
#include "partner_kernels.cuh"
#include "partner_libraries.cuh"

#include <algorithm>
#include <cuda_profiler_api.h>
#include <iostream>
#include <nvtx3/nvToolsExt.h>
#include <sstream>

constexpr int REPEATS = 3, CALIBRATIONS = 4;
static Lane lanes[LANES];
static cudaEvent_t began, ended[LANES];

struct Kernel {
    std::string kind;
    int a, b, c, copy;
    long amount;
    double microseconds;
    Work work;

    void prepare()
    {
        work = own_kinds.count(kind) ? own_work(kind, copy, a, b, c, amount) : library_work(kind, a, b, c, amount);
    }
};
using Group = std::vector<const Kernel *>;

// A group's kernels have a stream and memory each. In series, each waits for an event after the one before.
static void launch(const Group &group, bool in_series, bool is_timed)
{
    if (is_timed)
        CHECK(cudaEventRecord(began, lanes[0].stream));
    for (size_t i = 0; i < group.size(); i++) {
        if (in_series && i)
            CHECK(cudaStreamWaitEvent(lanes[i].stream, ended[i - 1]));
        group[i]->work(lanes[i]);
        if (in_series || is_timed)
            CHECK(cudaEventRecord(ended[i], lanes[i].stream));
    }
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

// In microseconds: the group's time, and then each kernel's end.
static std::vector<float> time_once(const Group &group)
{
    launch(group, false, true);
    std::vector<float> times(1 + group.size());
    for (size_t i = 0; i < group.size(); i++) {
        CHECK(cudaEventElapsedTime(&times[1 + i], began, ended[i]));
        times[0] = std::max(times[0], times[1 + i] *= 1000);
    }
    return times;
}

static void print_median_time(const char *label, long number, const Group &group)
{
    std::vector<std::vector<float>> runs;
    for (int i = 0; i < REPEATS; i++)
        runs.push_back(time_once(group));
    std::sort(runs.begin(), runs.end());
    printf("%s %ld %.1f %.1f", label, number, runs.front()[0], runs.back()[0]);
    for (float time : runs[REPEATS / 2])
        printf(" %.1f", time);
    puts("");
}

static void calibrate(Kernel &kernel)
{
    kernel.amount = 16;
    for (int i = 0; i < CALIBRATIONS; i++) {
        kernel.prepare();
        time_once({&kernel}); // a new size may need new code
        kernel.amount = std::max(1L, lround(kernel.amount * kernel.microseconds / time_once({&kernel})[0]));
    }
}

int main(int argc, char **argv)
{
    std::string mode = argc > 1 ? argv[1] : "", line, word;
    std::vector<Kernel> kernels;
    std::vector<Group> groups;
    std::map<std::string, int> copies;
    while (std::getline(std::cin, line)) {
        std::istringstream words(line);
        words >> word;
        if (Kernel kernel; word == "kernel") {
            words >> kernel.kind >> kernel.a >> kernel.b >> kernel.c >> kernel.amount >> kernel.microseconds;
            kernel.copy = copies[kernel.kind]++;
            kernels.push_back(kernel);
        } else {
            groups.emplace_back();
            for (size_t number; words >> number;)
                groups.back().push_back(&kernels.at(number));
        }
    }
    CHECK(cudaEventCreate(&began));
    for (int i = 0; i < LANES; i++) {
        lanes[i] = lane_new();
        CHECK(cudaEventCreateWithFlags(&ended[i], mode == "time" ? cudaEventDefault : cudaEventDisableTiming));
    }
    for (Kernel &kernel : kernels) {
        if (!kernel.amount)
            calibrate(kernel);
        kernel.prepare();
        launch(Group(LANES, &kernel), true, false); // loads its code, for each handle
        if (mode == "time")
            print_median_time("kernel", kernel.amount, {&kernel});
    }
    CHECK(cudaProfilerStart());
    for (size_t i = 0; i < groups.size(); i++) {
        if (mode == "time") {
            print_median_time("group", i, groups[i]);
            continue;
        }
        nvtxRangePushA(("group " + std::to_string(i)).c_str());
        launch(groups[i], mode == "serial", false);
        nvtxRangePop();
    }
    CHECK(cudaProfilerStop());
}
