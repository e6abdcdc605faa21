/* What a method must remember to carry on with the same bits. Whoever makes a piece of state names it once, in a `keep`
 * function, which then serves to save it, to restore it, to undo a step and to send it to another process.
 *
 * Keep values and never pointers: state is restored into freshly built objects. Scratch is left out. */
#pragma once

#include "backend/backend.h"

typedef struct wp_state {
    const wp_stream *stream;
    bool restoring;
    /* Takes the bytes in or, when restoring, hands them out. NULL only counts them. */
    bool (*move)(struct wp_state *state, void *host, size_t bytes);
    void *context;
    size_t moved;
    size_t stored; /* the bytes that there are to restore from a file; else 0 */
    bool failed;   /* a move failed, or what is being restored was laid out otherwise; nothing more is moved */
} wp_state;

typedef void wp_keep_function(wp_state *state, void *object);

/* Host memory, and a back-end array. Both pass over NULL. */
void wp_keep_bytes(wp_state *state, const char *name, void *host, size_t bytes);
void wp_keep_array(wp_state *state, const char *name, void *array, size_t bytes);

#define WP_KEEP(state, value) wp_keep_bytes(state, #value, &(value), sizeof(value))
#define WP_KEEP_HOST(state, host, n) wp_keep_bytes(state, #host, host, (n) * sizeof *(host))
#define WP_KEEP_ARRAY(state, array, n) wp_keep_array(state, #array, array, (n) * sizeof *(array))

/* What a later format adds goes last, and is passed over in a file that has no more. */
static inline bool wp_state_has_ended(const wp_state *state) {
    return state->stored && state->moved == state->stored;
}

/* The bytes that `keep` would move as things stand. */
size_t wp_state_size(wp_keep_function *keep, void *object);

/* State in host memory, of that size. */
wp_state wp_state_in_memory(const wp_stream *stream, void *memory, bool restoring);

/* Processes that work on one problem together. Every member makes the same calls in the same order. */
typedef struct wp_team {
    size_t rank, size;
    void (*broadcast)(const struct wp_team *team, size_t root, void *host, size_t bytes);
    int (*greatest)(const struct wp_team *team, int value);
    void *context;
} wp_team;

/* Gives every member the root's state of the object. */
bool wp_state_share(const wp_team *team, size_t root, const wp_stream *stream, wp_keep_function *keep, void *object);

/* Where a method's state goes between runs. Both calls record their own errors. */
typedef struct wp_keeper {
    /* Leaves the object alone if nothing was saved. After false the object is spoilt. */
    bool (*restore)(struct wp_keeper *keeper, wp_keep_function *keep, void *object);
    bool (*save)(struct wp_keeper *keeper, wp_keep_function *keep, void *object);
    /* Saves a finished method's state, if that is worth its room. `effort` counts the unknowns' updates. */
    bool (*leave)(struct wp_keeper *keeper, wp_keep_function *keep, void *object, double effort);
    double due; /* the wp_seconds at which the next save is wanted */
} wp_keeper;
