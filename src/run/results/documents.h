/* What a solving command makes for people and other programs, besides its arrays: the verdict on the fit, report.html
 * and chains.nc. */
#pragma once

#include "run/job.h"
#include "run/pieces/parcel.h"

typedef struct wp_documents wp_documents;

bool wp_documents_report(const wp_job *job);

/* While a piece's problem and solution are still there: adds "fit" to its description, and if it may be `shown`, the
 * arrays that only the report needs. */
bool wp_documents_pack(wp_scope *scope, wp_job *job, const wp_problem *problem, const wp_solution *solution, bool shown,
                       wp_parcel *parcel);

/* The report's planes have the setup's shapes. Failure is recorded in the job's error. */
wp_documents *wp_documents_open(wp_job *job, const wp_setup *setup, size_t planes);

/* Whether the report will show the plane, if it is the next to be added. */
bool wp_documents_show(const wp_documents *documents, size_t plane);

/* `description` is the plane's part of the summary, and lasts as long as the run. */
bool wp_documents_add_plane(wp_documents *documents, wp_scope *scope, size_t plane, const wp_parcel *parcel,
                            json_t *description);

/* Called when job->summary is complete but for its options, time and files. The first plane that fits poorly, if any,
 * gives the summary its "fit". */
bool wp_documents_finish(wp_documents *documents);
