#include "base/settings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void wp_settings_declare(wp_settings *settings, const wp_option *table) {
    for (size_t i = 0; i < settings->table_count; i++)
        if (settings->tables[i] == table)
            return;
    if (table && settings->table_count < WP_MAX_OPTION_TABLES)
        settings->tables[settings->table_count++] = table;
}

/* Options are looked up dozens of times for each plane, and most names differ at once. */
static bool is_named(const wp_option *option, const char *name) {
    return *option->name == *name && strcmp(option->name, name) == 0;
}

static const wp_option *find_option(const wp_settings *settings, const char *name) {
    for (size_t table = 0; table < settings->table_count; table++)
        for (const wp_option *option = settings->tables[table]; option->name; option++)
            if (is_named(option, name))
                return option;
    return NULL;
}

/* A command that serves several instruments may meet one name twice. The first stands. */
const wp_option *wp_settings_option_at(const wp_settings *settings, size_t index) {
    for (size_t table = 0; table < settings->table_count; table++)
        for (const wp_option *option = settings->tables[table]; option->name; option++)
            if (find_option(settings, option->name) == option && index-- == 0)
                return option;
    return NULL;
}

bool wp_settings_declares(const wp_settings *settings, const char *name) {
    return find_option(settings, name) != NULL;
}

bool wp_parse_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*number);
}

static bool is_listed(const char *choices, const char *text) {
    for (const char *choice = choices;; choice++) {
        size_t length = strcspn(choice, "|");
        if (length == strlen(text) && strncmp(choice, text, length) == 0)
            return true;
        choice += length;
        if (!*choice)
            return false;
    }
}

static bool check_value(wp_error *error, const wp_option *option, const char *text) {
    if (option->kind == WP_OPTION_FLAG)
        return !text || wp_refuse(error, "--%s takes no value; leave out '%s'", option->name, text);
    if (!text || !*text)
        return wp_refuse(error, "--%s needs a value: --%s %s", option->name, option->name, option->value);
    if (option->kind == WP_OPTION_CHOICE && !is_listed(option->value, text))
        return wp_refuse(error, "--%s can't be '%s'; choose from %s", option->name, text, option->value);
    if (option->kind != WP_OPTION_INTEGER && option->kind != WP_OPTION_NUMBER)
        return true;
    double number;
    bool whole = option->kind == WP_OPTION_INTEGER;
    if (!wp_parse_number(text, &number) || number < option->low || number > option->high ||
        (whole && number != floor(number)))
        return wp_refuse(error, "--%s can't be '%s'; give a %snumber from %.16g to %.16g", option->name, text,
                         whole ? "whole " : "", option->low, option->high);
    return true;
}

static const wp_option *known_option(wp_error *error, const wp_settings *settings, const char *name) {
    const wp_option *option = name ? find_option(settings, name) : NULL;
    if (!option)
        wp_refuse(error, "%s has no option --%s; see wellposed %s --help", settings->command, name ? name : "",
                  settings->command);
    return option;
}

static wp_setting *end_of_run(const wp_settings *settings, wp_setting *setting) {
    return setting == settings->longest.first ? settings->longest.last : setting;
}

static void note_repeat(wp_settings *settings, const wp_setting *before, wp_setting *setting) {
    wp_setting_run *run = &settings->latest;
    const bool continues = before && before == run->last && before->option == setting->option;
    *run = (wp_setting_run){continues ? run->first : setting, setting, continues ? run->length + 1 : 1};
    if (run->length > settings->longest.length)
        settings->longest = *run;
}

static bool store(wp_scope *scope, wp_settings *settings, wp_setting value) {
    wp_setting **place = &settings->first, *before = NULL;
    while (*place && (value.option->repeats || (*place)->option != value.option)) {
        before = end_of_run(settings, *place);
        place = &before->next;
    }
    value.next = *place ? (*place)->next : NULL;
    wp_setting *setting = wp_duplicate(scope, &value, sizeof value);
    if (setting)
        *place = setting;
    if (setting && value.option->repeats)
        note_repeat(settings, before, setting);
    return wp_scope_ok(scope);
}

bool wp_settings_set(wp_scope *scope, wp_settings *settings, const char *name, const char *text) {
    const wp_option *option = known_option(scope->error, settings, name);
    return option && check_value(scope->error, option, text) &&
           store(scope, settings, (wp_setting){.option = option, .text = wp_format(scope, "%s", text ? text : "")});
}

bool wp_settings_set_array(wp_scope *scope, wp_settings *settings, const char *name, const float *values,
                           const wp_shape *shape) {
    const wp_option *option = known_option(scope->error, settings, name);
    if (!option)
        return false;
    if (option->kind != WP_OPTION_ARRAY)
        return wp_refuse(scope->error, "--%s takes no array; give it as text", name);
    bool sound = values && shape && shape->rank >= 1 && shape->rank <= WP_MAX_RANK;
    for (int axis = 0; sound && axis < shape->rank; axis++)
        sound = shape->n[axis] > 0;
    if (!sound)
        return wp_refuse(scope->error, "the array for --%s is empty or has more than %d axes", name, WP_MAX_RANK);
    return store(scope, settings, (wp_setting){.option = option, .values = values, .shape = *shape});
}

static wp_setting *find_from(const wp_settings *settings, wp_setting *setting, const char *name) {
    while (setting && !is_named(setting->option, name))
        setting = end_of_run(settings, setting)->next;
    return setting;
}

const wp_setting *wp_setting_at(const wp_settings *settings, const char *name, size_t index) {
    const wp_setting *setting = find_from(settings, settings->first, name);
    while (setting && index-- > 0)
        setting = find_from(settings, setting->next, name);
    return setting;
}

size_t wp_setting_count(const wp_settings *settings, const char *name) {
    size_t count = 0;
    for (wp_setting *setting = find_from(settings, settings->first, name); setting;
         setting = find_from(settings, setting->next, name))
        count++;
    return count;
}

bool wp_setting_given(const wp_settings *settings, const char *name) {
    return wp_setting_at(settings, name, 0) != NULL;
}

const char *wp_setting_text(const wp_settings *settings, const char *name) {
    const wp_setting *setting = wp_setting_at(settings, name, 0);
    if (setting)
        return setting->text;
    const wp_option *option = find_option(settings, name);
    return option ? option->fallback : NULL;
}

double wp_setting_number(const wp_settings *settings, const char *name) {
    const char *text = wp_setting_text(settings, name);
    return text ? strtod(text, NULL) : 0;
}

bool wp_setting_is(const wp_settings *settings, const char *name, const char *choice) {
    const char *text = wp_setting_text(settings, name);
    return text && strcmp(text, choice) == 0;
}

bool wp_setting_numbers(wp_error *error, const wp_settings *settings, const char *name, double *numbers,
                        size_t capacity, size_t *count) {
    const char *text = wp_setting_text(settings, name);
    *count = 0;
    for (const char *item = text; item;) {
        char word[64] = "";
        size_t length = strcspn(item, ",x");
        if (length < sizeof word)
            memcpy(word, item, length);
        if (*count == capacity || !wp_parse_number(word, &numbers[(*count)++]))
            return wp_refuse(error, "--%s can't be '%s'; give up to %zu numbers with commas between", name, text,
                             capacity);
        item = item[length] ? item + length + 1 : NULL;
    }
    return true;
}

bool wp_setting_shape(wp_error *error, const wp_settings *settings, const char *name, wp_shape *shape) {
    double lengths[3];
    size_t rank;
    if (!wp_setting_numbers(error, settings, name, lengths, WP_COUNT(lengths), &rank))
        return false;
    *shape = (wp_shape){.rank = (int)rank};
    for (size_t axis = 0; axis < rank; axis++) {
        if (lengths[axis] < 1 || lengths[axis] > 0x1p31 || lengths[axis] != floor(lengths[axis]))
            return wp_refuse(error, "--%s needs whole, positive lengths, such as 256x256", name);
        shape->n[axis] = (size_t)lengths[axis];
    }
    return true;
}
