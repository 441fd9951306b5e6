// races CASE [--fixed]: one planted race, between the lines marked "earlier" and "later". --fixed adds the missing
// wait.
#include "../../../samples/steps/steps.cuh"

#include <map>
#include <string>

constexpr int COUNT = 1 << 16, BLOCKS = COUNT / THREADS;
constexpr size_t BYTES = COUNT * sizeof(float);

__global__ void produce(float *out)
{
    out[blockIdx.x * blockDim.x + threadIdx.x] = threadIdx.x;
}

__global__ void consume(float *out, const float *in)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 2 * in[i];
}

__global__ void count(float *bins)
{
    atomicAdd(&bins[threadIdx.x], 1);
}

static bool fixed;
static float *a, *b, *c;
static cudaStream_t one, two;

static void order(cudaStream_t first, cudaStream_t second)
{
    cudaEvent_t event = new_event();
    CHECK(cudaEventRecord(event, first));
    CHECK(cudaStreamWaitEvent(second, event));
}

static void mend(cudaStream_t first, cudaStream_t second)
{
    if (fixed)
        order(first, second);
}

static void no_event()
{
    produce<<<BLOCKS, THREADS, 0, one>>>(a); // earlier: no_event
    mend(one, two);
    consume<<<BLOCKS, THREADS, 0, two>>>(b, a); // later: no_event
}

// The consumer waits for the producer, and the next producer not for the consumer.
static void one_buffer()
{
    for (int turn = 0; turn < 3; turn++) {
        produce<<<BLOCKS, THREADS, 0, one>>>(a); // later: one_buffer
        order(one, two);
        consume<<<BLOCKS, THREADS, 0, two>>>(b, a); // earlier: one_buffer
        mend(two, one);
    }
}

static void halves_overlap()
{
    produce<<<BLOCKS / 2 + !fixed, THREADS, 0, one>>>(a);    // earlier: halves_overlap
    produce<<<BLOCKS / 2, THREADS, 0, two>>>(a + COUNT / 2); // later: halves_overlap
}

static void early_record()
{
    cudaEvent_t event = new_event();
    CHECK(cudaEventRecord(event, one));
    produce<<<BLOCKS, THREADS, 0, one>>>(a); // earlier: early_record
    if (fixed)
        CHECK(cudaEventRecord(event, one));
    CHECK(cudaStreamWaitEvent(two, event));
    consume<<<BLOCKS, THREADS, 0, two>>>(b, a); // later: early_record
}

static void wrong_stream()
{
    produce<<<BLOCKS, THREADS, 0, one>>>(a); // earlier: wrong_stream
    CHECK(cudaStreamSynchronize(fixed ? one : two));
    consume<<<BLOCKS, THREADS, 0, two>>>(b, a); // later: wrong_stream
}

static void upload()
{
    float *host = pinned_floats(COUNT);
    CHECK(cudaMemcpyAsync(a, host, BYTES, cudaMemcpyHostToDevice, one)); // earlier: upload
    mend(one, two);
    consume<<<BLOCKS, THREADS, 0, two>>>(b, a); // later: upload
}

// A blocking copy is on the default stream, which does not wait for a non-blocking one.
static void download()
{
    std::vector<float> host(COUNT);
    produce<<<BLOCKS, THREADS, 0, fixed ? new_stream(cudaStreamDefault) : one>>>(a); // earlier: download
    CHECK(cudaMemcpy(host.data(), a, BYTES, cudaMemcpyDeviceToHost));                // later: download
}

// cudaMemset returns before it has ended.
static void clear()
{
    CHECK(cudaMemset(a, 0, BYTES)); // earlier: clear
    mend(nullptr, one);
    count<<<BLOCKS, THREADS, 0, one>>>(a); // later: clear
}

static void atomics()
{
    count<<<BLOCKS, THREADS, 0, one>>>(a); // earlier: atomics
    count<<<BLOCKS, THREADS, 0, two>>>(a);
    mend(one, two);
    consume<<<1, THREADS, 0, two>>>(b, a); // later: atomics
}

static void graph()
{
    cudaGraphExec_t ready = graph_of(one, [] {
        order(one, two);
        produce<<<BLOCKS, THREADS, 0, one>>>(a); // earlier: graph
        mend(one, two);
        consume<<<BLOCKS, THREADS, 0, two>>>(b, a); // later: graph
        order(two, one);
    });
    CHECK(cudaGraphLaunch(ready, one));
}

// Joining a thread waits for its launches, and not for their work.
static void threads()
{
    std::thread([] {
        produce<<<BLOCKS, THREADS, 0, one>>>(a); // earlier: threads
        if (fixed)
            CHECK(cudaStreamSynchronize(one));
    }).join();
    consume<<<BLOCKS, THREADS, 0, two>>>(b, a); // later: threads
}

static void early_free()
{
    float *first, *second;
    CHECK(cudaMallocAsync(&first, BYTES, one));
    order(one, two);
    consume<<<BLOCKS, THREADS, 0, two>>>(b, first); // earlier: early_free
    mend(two, one);
    CHECK(cudaFreeAsync(first, one));
    cudaStream_t next = fixed ? new_stream() : one; // the pool itself orders another stream's reuse
    CHECK(cudaMallocAsync(&second, BYTES, next));
    produce<<<BLOCKS, THREADS, 0, next>>>(second); // later: early_free
}

static void no_poll()
{
    produce<<<BLOCKS, THREADS, 0, one>>>(a); // earlier: no_poll
    while (fixed && cudaStreamQuery(one) == cudaErrorNotReady)
        continue;
    CHECK(cudaMemcpyAsync(c, a, BYTES, cudaMemcpyDeviceToDevice, two)); // later: no_poll
}

int main(int argc, char **argv)
{
#define CASE(name) {#name, name}
    const std::map<std::string, void (*)()> cases = {
        CASE(no_event), CASE(one_buffer), CASE(halves_overlap), CASE(early_record), CASE(wrong_stream),
        CASE(upload),   CASE(download),   CASE(clear),          CASE(atomics),      CASE(graph),
        CASE(threads),  CASE(early_free), CASE(no_poll)};
    if (argc < 2 || !cases.count(argv[1])) {
        fprintf(stderr, "usage: %s CASE [--fixed]\n", argv[0]);
        return 2;
    }
    fixed = argc > 2;
    a = device_floats(COUNT), b = device_floats(COUNT), c = device_floats(COUNT);
    one = new_stream(), two = new_stream();
    CHECK(cudaDeviceSynchronize());
    cases.at(argv[1])();
    CHECK(cudaDeviceSynchronize());
    puts("done");
}
