#include "run/documents.h"

wp_documents *wp_documents_open(wp_job *job, size_t planes) {
    (void)job, (void)planes;
    return NULL;
}

bool wp_documents_add_plane(wp_documents *documents, wp_job *job, wp_scope *scope, size_t plane,
                            const wp_problem *problem, const wp_solution *solution, json_t *description) {
    (void)documents, (void)job, (void)scope, (void)plane, (void)problem, (void)solution, (void)description;
    return true;
}

bool wp_documents_finish(wp_documents *documents, wp_job *job) {
    (void)documents, (void)job;
    return true;
}
