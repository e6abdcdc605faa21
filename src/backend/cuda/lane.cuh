/* A lane is one host thread's CUDA stream, and so one chain's.
 *
 * Kernels are not launched when they are called. They queue until the thread needs a result, and then go as a batch.
 * Their arguments travel in one block, from which each kernel reads its own. So a batch's graph depends only on which
 * kernels it holds: one that recurs, such as a gradient or some steps of a solve, costs a single launch.
 *
 * Lanes are ordered as their threads are: a thread's first call comes after all that has been queued so far, and its
 * work is done when it ends. Two threads that both have lanes are not ordered, so a thread must not outlive its task.
 */
#pragma once

#include "backend/cuda/gpu.cuh"

#include <array>
#include <map>
#include <vector>

namespace wp {

constexpr unsigned THREADS = 256;
#ifdef WP_CUDA_IMITATED
constexpr unsigned MOST_BLOCKS = 270; /* so that blocks go round on a test's arrays too */
#else
constexpr unsigned MOST_BLOCKS = 4096;
#endif

/* Device memory that belongs to a lane. */
struct lane_memory {
    static constexpr size_t ARGUMENT_BYTES = 1 << 18;
    alignas(16) char arguments[ARGUMENT_BYTES];
    double block_sums[MOST_BLOCKS];
    unsigned blocks_done;
    wp_cg_scalars scalars;
};

/* A pair of cuFFT plans. Each has work space and a stream, so lanes can't share them. They last until the
 * last job ends. */
struct transforms {
    cufftHandle forward, inverse;
};
using transform_shape = std::array<int, 3>; /* ends early with 0 */

class lane {
  public:
    lane();
    ~lane();

    void launch(void (*kernel)(const void *), unsigned blocks, size_t shared_bytes, const void *arguments,
                size_t bytes);
    void transform(const transform_shape &shape, bool inverse, float *real, float *complex);
    const transforms *plan(const transform_shape &shape); /* null after a fault */

    /* These three run the queue, and return when all is done. */
    void finish();
    void copy(void *to, const void *from, size_t bytes);
    double fetch_sum();

    cudaError_t allocate(void **array, size_t bytes); /* zeroed */
    void release(void *array);

    /* For another thread: returns once all that is now queued is done. */
    void overtake();

    lane_memory *memory = nullptr;
    double *sum_place = nullptr; /* where a kernel writes for fetch_sum */
    bool skips_sums = false, scalars_taken = false;

  private:
    /* Compared by its bytes, so it has no padding. */
    struct command {
        void (*kernel)(const void *); /* null for a transform */
        const char *arguments;
        unsigned blocks, shared_bytes;
        cufftHandle plan;
        int inverse;
        float *real, *complex;

        bool operator<(const command &other) const {
            return memcmp(this, &other, sizeof other) < 0;
        }
    };
    struct recurrence {
        unsigned count;
        cudaGraphExec_t graph;
    };
    struct pinned_memory {
        alignas(16) char arguments[lane_memory::ARGUMENT_BYTES];
        double sum;
    };

    void add(const command &next);
    bool issue_commands(bool capturing);
    cudaGraphExec_t capture();
    cudaGraphExec_t recurring_graph();
    void forget_graphs();
    void submit();
    void wait();

    std::mutex lock; /* only overtake ever contends for it */
    std::atomic<uint64_t> added{0}, done{0};
    cudaStream_t stream = nullptr;
    pinned_memory *pinned = nullptr;
    std::vector<command> queue;
    size_t argument_bytes = 0;
    std::map<std::vector<command>, recurrence> batches;
    std::map<transform_shape, transforms> plans;
};

/* The calling thread's, which it keeps until it ends or leaves it. */
lane &own_lane();
void leave_lane();
void destroy_idle_lanes();

} // namespace wp
