#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void release_json(void *value) {
    json_decref(value);
}

json_t *wp_json_own(wp_scope *scope, json_t *value) {
    if (!value)
        wp_fail(scope->error, "out of memory");
    return value && wp_defer(scope, release_json, value) ? value : NULL;
}

void wp_json_number(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

void wp_json_count(json_t *object, const char *key, size_t value) {
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

json_t *wp_json_string(const char *text) {
    json_t *string = json_string(text);
    char *plain = string ? NULL : strdup(text);
    for (char *c = plain; c && *c; c++)
        *c = (unsigned char)*c < 128 ? *c : '?';
    if (plain)
        string = json_string(plain);
    free(plain);
    return string;
}
