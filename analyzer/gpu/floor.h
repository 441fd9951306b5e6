/* The blocks on one GPU's SMs, followed through time. It takes the place of the Crowd where counters have measured
 * what the kernels use: which blocks share an SM then decides how fast they go. */
#ifndef GPU_FLOOR_H
#define GPU_FLOOR_H

#include "base/sort.h"
#include "gpu/demand.h"

enum {
    MOST_TENANTS = 32 /* of an SM: as many as it has block slots */
};

/* A kernel that is ready to start. What it points to must outlive its run. */
typedef struct {
    Index op;
    const Footprint *footprint; /* a known one */
    const Demand *demand;
    double block_time; /* ns, for a block that nothing slows */
    int32_t priority;
    bool ignores_room; /* its first wave starts at once, whatever the SMs hold */
    bool is_held;      /* its last blocks stay until floor_evict */
} Job;

typedef struct {
    Job job;
    int64_t arrival;             /* its number */
    uint64_t unplaced, resident; /* blocks */
    double throughput;           /* of its resident blocks, in blocks per ns */
    double slowest, progress;    /* the speed of its slowest block, and the ns of work done at that speed */
    double most_left;            /* of any block's work */
    double age;                  /* ns since it started */
    bool has_started;
} Occupant;

/* Blocks of one kernel that are equally far on. */
typedef struct {
    Index occupant;
    uint32_t blocks; /* on each SM */
    double left, speed;
} Tenant;

/* SMs that hold the same. */
typedef struct {
    SmGroup group;
    uint32_t count, fits;
    bool has_changed;
    Tenant tenants[MOST_TENANTS];
} Bay;

typedef struct {
    GpuLimits gpu;
    ARRAY(Bay) bays;
    ARRAY(Occupant) occupants;
    Indices running, vacant;   /* places among those */
    KeyedArray line;           /* a heap of those with blocks to place, by priority and then arrival */
    int64_t arrivals, settled; /* so far, and up to the last floor_settle */
    Indices started, ended;    /* operations; the caller empties both */
    Index released;            /* the last operation to have freed room, or NONE */
    Job leaver;                /* its job; zeroed before */
} Floor;

Floor floor_new(const GpuLimits *gpu);
void floor_free(Floor *floor);

/* After any of the next three, floor_settle must come before more time passes. */
void floor_add(Floor *floor, const Job *job);

/* Lets at most as many nanoseconds pass as floor_settle last gave. */
void floor_advance(Floor *floor, double time);

/* Takes a held kernel away. Returns the factor on its block time with which it would have ended just now: 0 if it has
 * done nothing yet. */
double floor_evict(Floor *floor, Index op);

/* Places what fits, and returns the nanoseconds to the next change; INFINITY if none will come. */
double floor_settle(Floor *floor);

/* Until all of these have ended, if they are launched in this order. */
double floor_time_together(const Job *jobs, size_t count);

/* The block time that makes a kernel, alone, last one nanosecond. */
double floor_block_share(const Footprint *footprint, const Demand *demand);

#endif
