/* What a solving command makes for people and other programs, besides its arrays: the verdict on the fit, report.html
 * and chains.nc. */
#pragma once

#include "run/job.h"

typedef struct wp_documents wp_documents;

/* Failure is recorded in the job's error. */
wp_documents *wp_documents_open(wp_job *job, size_t planes);

/* Called for each plane while its problem and solution are still there. Adds "fit" to `description`, which is the
 * plane's part of the summary and lasts as long as the run. */
bool wp_documents_add_plane(wp_documents *documents, wp_job *job, wp_scope *scope, size_t plane,
                            const wp_problem *problem, const wp_solution *solution, json_t *description);

/* Called when job->summary is complete but for its options, time and files. The first plane that fits poorly, if any,
 * gives the summary its "fit". */
bool wp_documents_finish(wp_documents *documents, wp_job *job);
