#include "run/checkpoint/identity.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "problem/method.h"

/* A file of more blocks is known by that many of them, evenly spread, and by the time at which it was last written. */
enum { BLOCK = 1 << 16, MOST_BLOCKS = 4096 };

static bool bears_on_results(const wp_setting *setting) {
    static const char *const free_to_change[] = {"output", "overwrite",  "resume", "threads", "quiet", "format",
                                                 "time",   "checkpoint", "memory", "draws",   "ess"};
    const wp_option *option = setting->option;
    for (size_t i = 0; i < WP_COUNT(free_to_change); i++)
        if (strcmp(option->name, free_to_change[i]) == 0)
            return false;
    return !setting->text || !option->fallback || strcmp(setting->text, option->fallback) != 0;
}

const char *wp_setting_file(wp_scope *scope, const wp_setting *setting, struct stat *status) {
    const wp_option_kind kind = setting->option->kind;
    const bool may_name = setting->text && (kind == WP_OPTION_ARRAY || kind == WP_OPTION_TEXT);
    char *name = may_name ? wp_format(scope, "%s", setting->text) : NULL;
    for (char *colon; name && !(stat(name, status) == 0 && S_ISREG(status->st_mode)); *colon = '\0')
        if (!(colon = strrchr(name, ':')))
            return NULL;
    return name;
}

static void describe_file(wp_scope *scope, const char *name, const struct stat *status, json_t *value) {
    const size_t blocks = ((size_t)status->st_size + BLOCK - 1) / BLOCK, taken = wp_min_size(blocks, MOST_BLOCKS);
    unsigned char *block = WP_NEW(scope, unsigned char, BLOCK);
    const int file = open(name, O_RDONLY | O_CLOEXEC);
    uLong crc = 0;
    for (size_t i = 0; block && file >= 0 && i < taken; i++) {
        const ssize_t size = pread(file, block, BLOCK, (off_t)(i * blocks / taken * BLOCK));
        crc = crc32_z(crc, block, size > 0 ? (size_t)size : 0);
    }
    if (file >= 0)
        close(file);
    wp_json_count(value, "bytes", (size_t)status->st_size);
    wp_json_count(value, "crc32", crc);
    if (taken < blocks)
        json_object_set_new(value, "modified", json_integer(status->st_mtime));
}

static json_t *describe(wp_error *error, const wp_setting *setting) {
    if (!setting->text) {
        const uLong crc = crc32_z(0, (const Bytef *)setting->values, wp_shape_size(&setting->shape) * sizeof(float));
        return json_pack("{sssI}", "shape", wp_shape_text(&setting->shape).text, "crc32", (json_int_t)crc);
    }
    wp_scope local = wp_scope_open(error);
    struct stat status;
    const char *name = wp_setting_file(&local, setting, &status);
    json_t *value = json_pack("{so}", "text", wp_json_string(setting->text));
    if (name)
        describe_file(&local, name, &status, value);
    if (name && setting->text[strlen(name)])
        json_object_set_new(value, "within", wp_json_string(setting->text + strlen(name) + 1));
    wp_scope_close(&local);
    return value;
}

json_t *wp_identity(wp_scope *scope, const wp_settings *settings) {
    json_t *identity = wp_json_own(scope, json_pack("{s[{ss}]}", "command", "text", settings->command));
    for (const wp_setting *setting = settings->first; identity && setting; setting = setting->next) {
        const char *name = setting->option->name;
        if (!bears_on_results(setting))
            continue;
        if (!json_object_get(identity, name))
            json_object_set_new(identity, name, json_array());
        if (json_array_append_new(json_object_get(identity, name), describe(scope->error, setting)) != 0)
            wp_fail(scope->error, "out of memory");
    }
    return wp_scope_ok(scope) ? identity : NULL;
}

static bool same_at(const json_t *a, const json_t *b, const char *key) {
    const json_t *first = json_object_get(a, key), *second = json_object_get(b, key);
    return first == second || json_equal(first, second);
}

static bool same_values(const json_t *before, const json_t *now) {
    bool same = json_array_size(before) == json_array_size(now);
    for (size_t i = 0; same && i < json_array_size(now); i++) {
        const json_t *a = json_array_get(before, i), *b = json_array_get(now, i);
        same = json_object_get(a, "crc32") && json_object_get(b, "crc32")
                   ? same_at(a, b, "crc32") && same_at(a, b, "bytes") && same_at(a, b, "modified") &&
                         same_at(a, b, "within") && same_at(a, b, "shape")
                   : same_at(a, b, "text");
    }
    return same;
}

const char *wp_identity_difference(wp_scope *scope, json_t *before, json_t *now) {
    const char *name;
    json_t *values;
    json_object_foreach(before, name, values) {
        if (same_values(values, json_object_get(now, name)))
            continue;
        if (strcmp(name, "data") == 0)
            return "the data have changed";
        if (strcmp(name, "command") == 0)
            return "the command has changed";
        return wp_format(scope, json_object_get(now, name) ? "--%s has changed" : "--%s is now left out", name);
    }
    json_object_foreach(now, name, values) {
        if (!json_object_get(before, name))
            return wp_format(scope, "--%s is new", name);
    }
    return NULL;
}

json_t *wp_run_length(const wp_settings *settings) {
    return json_pack("{sIsI}", "draws", (json_int_t)wp_setting_number(settings, "draws"), "ess",
                     (json_int_t)wp_setting_number(settings, "ess"));
}
