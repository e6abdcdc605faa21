/* The list of a job's results, as outputs.c and folder.c share it. */
#pragma once

#include "run/results/outputs.h"

struct wp_output {
    const char *name; /* NULL for a document */
    const char *file; /* within the folder; NULL in memory */
    const char *path; /* set when it is put in place */
    wp_layout layout;
    float *values;
    wp_sink *sink;
    char *draft; /* a document's path until it is put in place */
    wp_output *next;
};

/* The array of that name, or NULL. */
wp_output *wp_outputs_find(const wp_outputs *outputs, const char *name);
wp_output *wp_outputs_append(wp_outputs *outputs, wp_output value);

/* Of a file in the folder. After a failure it is empty, and so names nothing. */
const char *wp_outputs_path(wp_scope *scope, const wp_outputs *outputs, const char *file);
