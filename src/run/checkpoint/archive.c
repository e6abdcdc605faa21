#include "run/checkpoint/archive.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "problem/method.h"

enum { CHUNK = 1 << 18 };

struct wp_archive {
    wp_error *error;
    FILE *file;
    const char *path, *draft; /* the draft is NULL unless it is being written */
    uint32_t crc;
    uint64_t at, end;
    json_t *header;
};

static void close_archive(void *resource) {
    wp_archive *archive = resource;
    if (archive->file)
        fclose(archive->file);
    if (archive->draft)
        unlink(archive->draft);
}

static wp_archive *new_archive(wp_scope *scope, const char *path) {
    wp_archive *archive = path ? WP_NEW(scope, wp_archive, 1) : NULL;
    if (archive)
        *archive = (wp_archive){scope->error, .path = path};
    return archive;
}

static bool fail_to_write(const wp_archive *archive) {
    return wp_fail(archive->error, "can't write %s (%s); check the folder and its free space", archive->path,
                   strerror(errno));
}

bool wp_archive_write(wp_archive *archive, const void *bytes, size_t size) {
    archive->crc = (uint32_t)crc32_z(archive->crc, bytes, size);
    return fwrite(bytes, 1, size, archive->file) == size || fail_to_write(archive);
}

static int write_text(const char *text, size_t size, void *archive) {
    return wp_archive_write(archive, text, size) ? 0 : -1;
}

wp_archive *wp_archive_create(wp_scope *scope, const char *path, json_t *header) {
    wp_archive *archive = new_archive(scope, path);
    if (!archive || !(archive->draft = wp_format(scope, "%s.part", path)) || !wp_defer(scope, close_archive, archive))
        return NULL;
    wp_json_count(header, "format_version", WP_CHECKPOINT_FORMAT);
    json_object_set_new(header, "version", json_string(wp_version()));
    archive->file = fopen(archive->draft, "wbe");
    if (archive->file && json_dump_callback(header, write_text, archive, JSON_COMPACT) == 0 &&
        wp_archive_write(archive, "\n", 1))
        return archive;
    fail_to_write(archive);
    return NULL;
}

bool wp_archive_commit(wp_archive *archive, bool durable) {
    bool written = fwrite(&archive->crc, sizeof archive->crc, 1, archive->file) == 1 && fflush(archive->file) == 0 &&
                   (!durable || fsync(fileno(archive->file)) == 0);
    written &= fclose(archive->file) == 0;
    archive->file = NULL;
    if (!written || rename(archive->draft, archive->path) != 0)
        return fail_to_write(archive);
    archive->draft = NULL;
    return true;
}

static bool is_sound(wp_scope *scope, wp_archive *archive) {
    unsigned char *chunk = WP_NEW(scope, unsigned char, CHUNK);
    const off_t length = fseeko(archive->file, 0, SEEK_END) == 0 ? ftello(archive->file) : 0;
    uint32_t crc = 0;
    if (!chunk || length < (off_t)sizeof crc || fseeko(archive->file, 0, SEEK_SET) != 0)
        return false;
    archive->end = (uint64_t)length - sizeof crc;
    while (archive->at < archive->end) {
        const size_t size = wp_min_size(CHUNK, archive->end - archive->at);
        if (!wp_archive_read(archive, chunk, size))
            return false;
        crc = (uint32_t)crc32_z(crc, chunk, size);
    }
    return fread(&archive->crc, sizeof crc, 1, archive->file) == 1 && archive->crc == crc &&
           fseeko(archive->file, 0, SEEK_SET) == 0;
}

wp_archive *wp_archive_open(wp_scope *scope, const char *path) {
    wp_archive *archive = new_archive(scope, path);
    if (!archive || !(archive->file = fopen(path, "rbe")) || !wp_defer(scope, close_archive, archive) ||
        !is_sound(scope, archive))
        return NULL;
    json_t *header = json_loadf(archive->file, JSON_DISABLE_EOF_CHECK, NULL);
    if (!header || !(archive->header = wp_json_own(scope, header)) || fgetc(archive->file) != '\n')
        return NULL;
    archive->at = (uint64_t)ftello(archive->file);
    if (json_integer_value(json_object_get(header, "format_version")) > WP_CHECKPOINT_FORMAT)
        wp_refuse(scope->error, "%s was written by a later release of wellposed; resume with that one", path);
    return wp_scope_ok(scope) && archive->at <= archive->end ? archive : NULL;
}

json_t *wp_archive_header(const wp_archive *archive) {
    return archive->header;
}

bool wp_archive_read(wp_archive *archive, void *bytes, size_t size) {
    if (size > archive->end - archive->at)
        return false;
    archive->at += size;
    return fread(bytes, 1, size, archive->file) == size;
}

int wp_archive_place(const wp_archive *archive, uint64_t *offset) {
    *offset = archive->at;
    return fileno(archive->file);
}

bool wp_archive_skip(wp_archive *archive, uint64_t size) {
    if (size > archive->end - archive->at)
        return false;
    archive->at += size;
    return fseeko(archive->file, (off_t)archive->at, SEEK_SET) == 0;
}

static bool move(wp_state *state, void *host, size_t bytes) {
    return state->restoring ? wp_archive_read(state->context, host, bytes)
                            : wp_archive_write(state->context, host, bytes);
}

bool wp_archive_keep(wp_archive *archive, const wp_stream *stream, wp_keep_function *keep, void *object) {
    wp_state state = {stream, !archive->draft, move, .context = archive, .stored = archive->end - archive->at};
    keep(&state, object);
    return !state.failed && (!state.restoring || archive->at == archive->end);
}
