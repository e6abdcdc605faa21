/* Saves what wp_settle made of a problem, so that a resumed run need not choose its model again. */
#pragma once

#include "problem/problem.h"
#include "run/checkpoint/archive.h"

/* `posed` is a copy of the problem from before it was settled. The header is stored with it. */
bool wp_settled_save(wp_error *error, const wp_stream *stream, const wp_problem *posed, const wp_problem *problem,
                     json_t *header, const char *path);

/* Settles a problem as the archive says. False, with the problem spoilt, unless that gives the same problem. */
bool wp_settled_restore(wp_scope *scope, const wp_stream *stream, wp_archive *archive, wp_problem *problem);
