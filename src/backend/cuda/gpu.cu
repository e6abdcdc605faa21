#include "backend/cuda/gpu.cuh"

#include <algorithm>
#include <vector>

#include "backend/cuda/lane.cuh"

namespace wp {

gpu_state gpu;

namespace {

struct job {
    wp_monitor *monitor;
    wp_error *error;
    wp_error fault;
};

std::mutex jobs_lock, faults_lock; /* the list changes under both; jobs start and end under the first */
std::vector<job *> jobs;

bool stop_jobs(bool out_of_memory, const char *library, const char *reason, int code) {
    const std::lock_guard guard(faults_lock);
    gpu.failed = true;
    for (job *j : jobs) {
        if (out_of_memory)
            wp_refuse(&j->fault, "the GPU has too little free memory; solve a smaller piece, or use --device cpu");
        else
            wp_fail(&j->fault, "the GPU failed: %s (%s error %d); try --device cpu", reason, library, code);
        wp_monitor_abort(j->monitor);
    }
    return false;
}

/* Whatever else the job has recorded followed from the fault. */
void end_job(void *argument) {
    job *ending = static_cast<job *>(argument);
    leave_lane();
    const std::lock_guard guard(jobs_lock);
    if (jobs.size() == 1) {
        destroy_idle_lanes();
        cudaMemPoolTrimTo(gpu.pool, 0);
    }
    const std::lock_guard faults_guard(faults_lock);
    jobs.erase(std::find(jobs.begin(), jobs.end(), ending));
    if (ending->fault.status != WP_OK)
        *ending->error = ending->fault;
    if (jobs.empty())
        gpu.failed = false;
}

/* A pool of our own keeps freed arrays for the next, and leaves the settings of the process's pool alone. */
cudaError_t make_pool() {
    cudaError_t status = cudaGetDevice(&gpu.device);
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = gpu.device;
    uint64_t keep = UINT64_MAX;
    if (status == cudaSuccess)
        status = cudaMemPoolCreate(&gpu.pool, &properties);
    return status == cudaSuccess ? cudaMemPoolSetAttribute(gpu.pool, cudaMemPoolAttrReleaseThreshold, &keep) : status;
}

__global__ void nothing(const void *) {
}

/* Asking about a kernel loads it, which fails if the module holds no code that this GPU can run. */
cudaError_t wake_gpu() {
    int count;
    cudaFuncAttributes attributes;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess)
        status = cudaFuncGetAttributes(&attributes, reinterpret_cast<const void *>(nothing));
    return status == cudaSuccess && !gpu.pool ? make_pool() : status;
}

const char *remedy(cudaError_t status) {
    switch (status) {
    case cudaErrorMemoryAllocation:
        return "free some of its memory";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorUnsupportedPtxVersion:
        return "build with CUDAARCHS set to this GPU's compute capability";
    case cudaErrorNotSupported:
        return "use a GPU and a driver that have memory pools";
    case cudaErrorInitializationError:
        return "if this process was forked from one that used CUDA, start it afresh, as multiprocessing's spawn does";
    default:
        return "check that nvidia-smi shows a GPU and a driver for this version of CUDA";
    }
}

} // namespace

bool succeeded(cudaError_t status) {
    return status == cudaSuccess ||
           stop_jobs(status == cudaErrorMemoryAllocation, "CUDA", cudaGetErrorString(status), status);
}

bool succeeded(cufftResult status) {
    return status == CUFFT_SUCCESS ||
           stop_jobs(status == CUFFT_ALLOC_FAILED, "cuFFT", "a Fourier transform went wrong", status);
}

bool start_job(wp_scope *scope, wp_monitor *monitor, wp_cuda_mode mode) {
    job *starting = WP_NEW(scope, job, 1);
    if (!starting)
        return false;
    {
        const std::lock_guard guard(jobs_lock);
        const cudaError_t status = wake_gpu();
        if (status != cudaSuccess)
            return wp_refuse(scope->error, "no GPU can be used with CUDA %d (%s); %s, or use --device cpu",
                             CUDART_VERSION / 1000, cudaGetErrorString(status), remedy(status));
        const std::lock_guard faults_guard(faults_lock);
        if (gpu.failed)
            return wp_fail(scope->error, "the GPU has failed in another job of this process; try --device cpu");
        starting->monitor = monitor;
        starting->error = scope->error;
        jobs.push_back(starting);
        gpu.in_view = mode == WP_CUDA_IN_VIEW;
    }
    return wp_defer(scope, end_job, starting);
}

} // namespace wp
