/* Small additions to Jansson. */
#pragma once

#include <jansson.h>

#include "base/scope.h"

/* Hands a new JSON value's reference to the scope. */
json_t *wp_json_own(wp_scope *scope, json_t *value);

/* Sets a key to a number, or to null if that is not finite. */
void wp_json_number(json_t *object, const char *key, double value);
void wp_json_count(json_t *object, const char *key, size_t value);

/* JSON must be UTF-8, which file names need not be: in other text, bytes past ASCII become question marks. */
json_t *wp_json_string(const char *text);
