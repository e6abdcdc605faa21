/* What a solving command writes for people and other programs, besides its arrays: report.html and chains.nc. */
#pragma once

#include "run/job.h"

typedef struct wp_documents wp_documents;

/* NULL, with no error, if there is nothing to write. */
wp_documents *wp_documents_open(wp_job *job, size_t planes);

/* Called for each plane while its problem and solution are still there. May add to `description`, which is the
 * plane's part of the summary. `documents` may be NULL. */
bool wp_documents_add_plane(wp_documents *documents, wp_job *job, wp_scope *scope, size_t plane,
                            const wp_problem *problem, const wp_solution *solution, json_t *description);

/* Called when job->summary is complete but for its options, time and files. `documents` may be NULL. */
bool wp_documents_finish(wp_documents *documents, wp_job *job);
