#include "io/library_lock.h"

#include <hdf5.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The host program may use HDF5 too, so its handler is put back. */
static H5E_auto2_t host_handler;
static void *host_context;

void wp_library_lock(void) {
    pthread_mutex_lock(&lock);
    /* HDF5's own clean-up at exit prints, or crashes, once a file has failed to open or close. */
    H5dont_atexit();
    H5Eget_auto2(H5E_DEFAULT, &host_handler, &host_context);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

void wp_library_unlock(void) {
    H5Eset_auto2(H5E_DEFAULT, host_handler, host_context);
    pthread_mutex_unlock(&lock);
}
