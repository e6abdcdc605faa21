/* One file of a checkpoint: a line of JSON, any bytes, and the CRC-32 of both. It takes its name only when it is whole.
 * docs/long-runs.md describes the format. */
#pragma once

#include <jansson.h>

#include "problem/state.h"

enum { WP_CHECKPOINT_FORMAT = 2 };

typedef struct wp_archive wp_archive;

/* Adds the format's version and the release to the header, and writes it. */
wp_archive *wp_archive_create(wp_scope *scope, const char *path, json_t *header);
bool wp_archive_write(wp_archive *archive, const void *bytes, size_t size);

/* A `durable` file is on the disk before it replaces the one that had its name. */
bool wp_archive_commit(wp_archive *archive, bool durable);

/* NULL, with no error recorded, if the file is missing or damaged. Refuses a later format. */
wp_archive *wp_archive_open(wp_scope *scope, const char *path);
json_t *wp_archive_header(const wp_archive *archive);

/* False, with no error recorded, past the end. */
bool wp_archive_read(wp_archive *archive, void *bytes, size_t size);

/* Where the unread bytes lie, for as long as the scope lasts; and a step over some of them. */
int wp_archive_place(const wp_archive *archive, uint64_t *offset);
bool wp_archive_skip(wp_archive *archive, uint64_t size);

/* Saves an object's state, or restores all of it from an archive that was opened. */
bool wp_archive_keep(wp_archive *archive, const wp_stream *stream, wp_keep_function *keep, void *object);
