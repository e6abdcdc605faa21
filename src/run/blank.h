/* A blank plane (all one value, or all masked) has nothing to learn from, but must not cost a long stack its other
 * planes. It is passed over with a note, and its results are NaN. */
#pragma once

#include "run/job.h"

typedef struct {
    wp_field fields[WP_MAX_FIELDS]; /* the names and places of a solved plane's results */
    size_t field_count;
    wp_error first_refusal;
} wp_blanks;

/* Turns the job's refusal of a blank plane into a note, and returns that plane's part of the summary. */
json_t *wp_pass_over(wp_job *job, wp_blanks *blanks, size_t plane);

void wp_remember_fields(wp_job *job, wp_blanks *blanks, const wp_solution *solution);

/* Fills the planes that were passed over, or restores the refusal if all were. */
bool wp_fill_blanks(wp_job *job, const wp_blanks *blanks, const json_t *descriptions);

/* Writes one plane of a result. */
bool wp_write_plane(wp_job *job, const wp_field *field, size_t plane, const float *values);
