/* The folder checkpoint/ beside the results. `run` says which run it is of, and the other files are named for a piece
 * of the work and one of the kinds below. */
#pragma once

#include "run/job.h"

typedef enum {
    WP_FILE_RESULT,  /* the piece's parcel */
    WP_FILE_SURVEY,  /* the same, of a survey */
    WP_FILE_SETTLED, /* its problem, with all that was chosen for it */
    WP_FILE_STATE,   /* its chains on their way */
    WP_FILE_FINAL,   /* its chains at the end, from which it can be extended */
    WP_FILE_DRAWS
} wp_file_kind;

typedef struct {
    wp_job *job;
    const char *folder; /* NULL if the results stay in memory */
    json_t *record;     /* the header of `run` */
    bool saves;         /* else nothing is written, but for what ranks hand to each other */
    double interval;    /* NAN if it was left out */
    bool resumed, begun;
    bool replaces_finished; /* the folder holds finished results */
} wp_checkpoint;

/* With --resume, refuses a run that is not the one in the folder, and sets `done` if that has nothing left to do. When
 * the job ends, whatever is of no more use is removed. */
wp_checkpoint *wp_checkpoint_open(wp_job *job, bool *done);

/* For the ranks after the first, once that has begun the checkpoint. */
wp_checkpoint *wp_checkpoint_join(wp_job *job);

/* Before the first file is written. Clears away an earlier run's, unless that is being resumed. */
bool wp_checkpoint_begin(wp_error *error, wp_checkpoint *checkpoint);

const char *wp_checkpoint_path(wp_scope *scope, const wp_checkpoint *checkpoint, size_t piece, wp_file_kind kind);
void wp_checkpoint_remove(const wp_checkpoint *checkpoint, size_t piece, wp_file_kind kind);

/* Removes what a piece needed on its way, once its parcel is safe. */
void wp_checkpoint_tidy(const wp_checkpoint *checkpoint, size_t piece);

/* Whether the files that are there are this run's. */
static inline bool wp_checkpoint_readable(const wp_checkpoint *checkpoint) {
    return checkpoint->resumed || checkpoint->begun;
}

/* Whether some of them may come from another process: an earlier one, or another rank. */
static inline bool wp_checkpoint_inherits(const wp_checkpoint *checkpoint) {
    return checkpoint->resumed || (checkpoint->begun && checkpoint->job->ranks);
}

/* A checkpoint that can't be written is no reason to lose the run too, so the failure is only told. */
void wp_checkpoint_complain(const wp_checkpoint *checkpoint, const wp_error *failure);
