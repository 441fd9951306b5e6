// schedules PROGRAM [STEPS]: runs a step again and again on one stream.
// schedules PROGRAM --obey: also runs it by the schedule on standard input, and prints both times and checksums. Each
// line of that is "launch STREAM 0", "record STREAM EVENT" or "wait STREAM EVENT"; stream 0 is the program's own.
#include "../../../samples/steps/steps.cuh"

#include <iostream>
#include <map>
#include <random>
#include <string>

constexpr int BLOCKS = 16, PART = BLOCKS * THREADS, PARTS = 64, ROUNDS_PER_US = 66, TURNS = 5, MOST_STREAMS = 16;

// The result depends on the order of all that touches its parts.
__global__ void advance(float *out, const float *left, const float *right, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 0.5f * swing(out[i] + 0.7f * left[PART - 1 - i] - 0.3f * right[i] + 1e-4f * i, rounds);
}

__global__ void gather(float *out, const float *in, int parts)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int part = 0; part < parts; part++)
        out[i] = 0.5f * out[i] + in[part * PART + i];
}

using Work = std::function<void(cudaStream_t)>;
static std::vector<Work> step;
static float *memory;

static float *part(int number)
{
    return memory + number * PART;
}

static void add(int out, int left, int right, int microseconds)
{
    step.push_back([=](cudaStream_t stream) {
        advance<<<BLOCKS, THREADS, 0, stream>>>(part(out), part(left), part(right), microseconds * ROUNDS_PER_US);
    });
}

static void add_gather(int out, int first, int parts)
{
    step.push_back([=](cudaStream_t stream) { gather<<<BLOCKS, THREADS, 0, stream>>>(part(out), part(first), parts); });
}

// Two towers of unequal height on one input.
static void towers()
{
    add(1, 0, 0, 100);
    for (int layer = 0; layer < 4; layer++)
        add(2 + layer, 1 + layer, 0, 150);
    for (int layer = 0; layer < 3; layer++)
        add(10 + layer, layer ? 9 + layer : 1, 0, 120);
    add(0, 5, 12, 80);
}

// Each expert clears its output, and works in two stages.
static void experts()
{
    for (int expert = 0; expert < 8; expert++) {
        step.push_back(
            [=](cudaStream_t stream) { CHECK(cudaMemsetAsync(part(10 + expert), 0, PART * sizeof(float), stream)); });
        add(1 + expert, 0, 0, 40 + 15 * expert);
        add(10 + expert, 1 + expert, 0, 60);
    }
    add_gather(0, 10, 8);
}

// Each tile of a square needs the one to its left and the one above.
static void wavefront()
{
    for (int row = 1; row <= 5; row++)
        for (int column = 1; column <= 5; column++)
            add(6 * row + column, 6 * row + column - 1, 6 * (row - 1) + column, 70);
    add_gather(1, 35, 1);
}

static void tree()
{
    for (int node = 15; node >= 1; node--)
        add(node, 2 * node, 2 * node + 1, node < 8 ? 60 : 130);
    add_gather(16, 1, 1);
}

// With every kind of conflict, on few buffers.
static void tasks()
{
    std::minstd_rand random(7);
    for (int task = 0; task < 30; task++) {
        int out = random() % 24, left = (out + 1 + random() % 23) % 24, right = (out + 1 + random() % 23) % 24;
        add(out, left, right, 30 + random() % 200);
    }
    add_gather(30, 0, 24);
}

struct Action {
    std::string kind;
    int stream, event;
};

static cudaStream_t streams[MOST_STREAMS];
static std::map<int, cudaEvent_t> events;

static void issue(const std::vector<Action> &actions)
{
    size_t next = 0;
    for (const Action &action : actions) {
        if (action.kind == "launch")
            step.at(next++)(streams[action.stream]);
        else if (action.kind == "record")
            CHECK(cudaEventRecord(events.at(action.event), streams[action.stream]));
        else
            CHECK(cudaStreamWaitEvent(streams[action.stream], events.at(action.event)));
    }
    CHECK(next != step.size());
}

static std::function<void()> step_by(const std::vector<Action> &actions, bool as_graph)
{
    cudaGraphExec_t graph = as_graph ? graph_of(streams[0], [&] { issue(actions); }) : nullptr;
    return [=] {
        if (graph)
            CHECK(cudaGraphLaunch(graph, streams[0]));
        else
            issue(actions);
        CHECK(cudaStreamSynchronize(streams[0]));
    };
}

static unsigned checksum()
{
    std::vector<unsigned> words(PARTS * PART);
    CHECK(cudaMemcpy(words.data(), memory, words.size() * sizeof(unsigned), cudaMemcpyDeviceToHost));
    unsigned sum = 0;
    for (unsigned word : words)
        sum = sum * 31 + word;
    return sum;
}

static void compare(const std::function<void()> &serial, bool as_graph)
{
    std::vector<Action> actions;
    for (Action action; std::cin >> action.kind >> action.stream >> action.event;) {
        CHECK(action.stream < 0 || action.stream >= MOST_STREAMS);
        streams[action.stream] = streams[action.stream] ? streams[action.stream] : new_stream();
        events.emplace(action.event, new_event());
        actions.push_back(action);
    }
    std::function<void()> scheduled = step_by(actions, as_graph);
    for (int turn = 0; turn < 2 * TURNS; turn++) {
        CHECK(cudaMemset(memory, 0, PARTS * PART * sizeof(float)));
        double time = median_step(turn % 2 ? scheduled : serial);
        printf("%s %.1f %u\n", turn % 2 ? "scheduled" : "serial", time, checksum());
    }
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> programs = {{"towers", towers},       {"experts", experts},
                                                        {"wavefront", wavefront}, {"tree", tree},
                                                        {"tasks", tasks},         {"graph", tasks}};
    if (argc < 2 || !programs.count(argv[1])) {
        fprintf(stderr, "usage: %s PROGRAM [STEPS | --obey]\n", argv[0]);
        return 2;
    }
    bool as_graph = strcmp(argv[1], "graph") == 0;
    memory = device_floats(PARTS * PART);
    streams[0] = new_stream();
    CHECK(cudaDeviceSynchronize());
    programs.at(argv[1])();
    std::function<void()> serial = step_by(std::vector<Action>(step.size(), {"launch", 0, 0}), as_graph);
    if (argc > 2 && strcmp(argv[2], "--obey") == 0)
        compare(serial, as_graph);
    else
        for (int left = argc > 2 ? atoi(argv[2]) : 20; left > 0; left--)
            serial();
}
