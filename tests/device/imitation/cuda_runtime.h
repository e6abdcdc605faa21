/* The part of CUDA that the module uses, imitated on the host, and as unforgiving as CUDA's rules allow:
 *
 * - device memory faults if the host touches it, starts as NaN, and ends at a gap that the address sanitizer watches;
 * - a pointer that is given to a kernel must lie in device or pinned memory;
 * - a stream runs nothing until it is waited for;
 * - blocks, and the threads of a block, take their turns in an order that changes with each launch.
 *
 * Variables in the environment:
 *
 *     IMITATION_MEMORY=N      the device has N bytes
 *     IMITATION_FAULT=N       the N-th kernel fails, and everything after it
 *     IMITATION_NO_GRAPHS=1   every capture fails
 *     IMITATION_COUNTS=FILE   at exit, gets the numbers of kernels and transforms, of launches, and of waits */
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#define WP_CUDA_IMITATED
#define CUDART_VERSION 13000
#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static /* one block runs at a time */

enum cudaError_t {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorInitializationError,
    cudaErrorNotSupported,
    cudaErrorInvalidDeviceFunction,
    cudaErrorNoKernelImageForDevice,
    cudaErrorUnsupportedPtxVersion,
    cudaErrorIllegalAddress,
    cudaErrorStreamCaptureInvalidated
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDefault };
enum cudaStreamCaptureMode { cudaStreamCaptureModeThreadLocal };
enum cudaMemPoolAttr { cudaMemPoolAttrReleaseThreshold };
enum { cudaStreamNonBlocking, cudaHostAllocMapped, cudaMemAllocationTypePinned, cudaMemLocationTypeDevice };

struct dim3 {
    explicit dim3(unsigned width = 1) : x(width) {
    }
    unsigned x;
};
struct alignas(8) float2 {
    float x, y;
};
struct cudaFuncAttributes {};
struct cudaMemPoolProps {
    int allocType;
    struct {
        int type, id;
    } location;
};

namespace imitation {

struct stream;
struct graph;

extern unsigned threads, stride;

template <class Step> void together(Step step) {
    for (unsigned turn = 0; turn < threads; turn++)
        step(turn * stride & (threads - 1));
}

float *shared_floats();
void expect_reachable(const void *array, size_t bytes = 0);
[[noreturn]] void complain(const char *what);

/* A kernel or a transform. */
cudaError_t launch(stream *on, std::function<void()> work);

} // namespace imitation

using cudaStream_t = imitation::stream *;
using cudaGraph_t = imitation::graph *;
using cudaGraphExec_t = imitation::graph *;
using cudaMemPool_t = void *;

extern dim3 blockIdx, gridDim;

inline void __threadfence() {
}

inline unsigned atomicInc(unsigned *count, unsigned limit) {
    const unsigned old = *count;
    *count = old >= limit ? 0 : old + 1;
    return old;
}

const char *cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel);

cudaError_t cudaMemGetInfo(size_t *free, size_t *total);
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value);
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes);
cudaError_t cudaMallocFromPoolAsync(void **array, size_t bytes, cudaMemPool_t pool, cudaStream_t stream);
cudaError_t cudaFreeAsync(void *array, cudaStream_t stream);
cudaError_t cudaHostAlloc(void **array, size_t bytes, unsigned flags);
cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned flags);
cudaError_t cudaFreeHost(void *array);
cudaError_t cudaMemsetAsync(void *array, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaLaunchKernel(const void *kernel, dim3 blocks, dim3 threads, void **parameters, size_t shared_bytes,
                             cudaStream_t stream);

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *runnable, cudaGraph_t graph, unsigned long long flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable);
