/* A job's results: files in a folder, or arrays in memory. No file appears before wp_outputs_finish, and
 * summary.json appears last, so a folder that has it is whole. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/settings.h"
#include "io/io.h"

typedef struct wp_output wp_output;

typedef struct {
    wp_scope *scope, *run_scope; /* for what outlives the run, and for the rest */
    const wp_settings *settings;
    const char *folder; /* NULL to keep results in memory */
    json_t *earlier;    /* the summary that it held, or NULL; without --resume, it may lack its "planes" */
    wp_output *first;
    bool durable; /* the files are to be on the disk before the job ends */
} wp_outputs;

/* Makes the folder, and refuses one that another job is using, or that holds a run unless --overwrite or --resume is
 * given. */
bool wp_outputs_open(wp_outputs *outputs);

/* Lists the earlier summary's files as the results, and returns its text. */
const char *wp_outputs_adopt(wp_outputs *outputs);

/* Refuses, before any work is done, a format that can't hold the layout. */
bool wp_outputs_check_format(const wp_outputs *outputs, const wp_layout *layout);

/* Writes a region of a named array, which is made at its first write. `format` is NULL for the usual one. */
bool wp_outputs_write(wp_outputs *outputs, const char *name, const char *format, const wp_layout *layout,
                      const wp_region *region, const float *values);

/* Without a folder: the whole of a named array, so that its values can be made in place. Writing them is then free. */
float *wp_outputs_room(wp_outputs *outputs, const char *name, const wp_shape *shape);

/* Forgets an array that can't be completed. */
void wp_outputs_drop(wp_outputs *outputs, const char *name);

/* A new array that stays in memory, for the caller to fill. */
float *wp_outputs_keep(wp_outputs *outputs, const char *name, const wp_shape *shape);

/* For a folder: the path at which to write a file that will get this name when the job finishes. */
const char *wp_outputs_document(wp_outputs *outputs, const char *name);

/* Writes such a file through stdio. A printer need not check the stream for errors. */
typedef bool wp_printer(FILE *file, const void *content);
bool wp_outputs_print(wp_outputs *outputs, const char *name, wp_printer *print, const void *content);

/* Puts everything in place, and returns the summary's text. */
const char *wp_outputs_finish(wp_outputs *outputs, json_t *summary);

const char *wp_outputs_name(const wp_outputs *outputs, size_t index);
const float *wp_outputs_array(wp_outputs *outputs, const char *name, wp_shape *shape);
