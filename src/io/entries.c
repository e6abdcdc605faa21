/* Choosing among the arrays of one file. */
#include <string.h>

#include "io/format.h"

bool wp_reader_offer(wp_reader *reader, const char *path, const wp_shape *shape) {
    if (!reader->entries && !(reader->entries = WP_NEW(reader->scope, wp_entry, WP_MAX_ENTRIES)))
        return false;
    if (reader->entry_count == WP_MAX_ENTRIES)
        return wp_reject(reader, "it holds more than %d arrays; save the one you need by itself", WP_MAX_ENTRIES);
    wp_entry *entry = &reader->entries[reader->entry_count++];
    *entry = (wp_entry){wp_format(reader->scope, "%s", path), *shape};
    return entry->path;
}

static const wp_entry *largest_below(const wp_reader *reader, const wp_entry *bound) {
    const wp_entry *best = NULL;
    size_t limit = bound ? wp_shape_size(&bound->shape) : SIZE_MAX;
    for (const wp_entry *entry = reader->entries; entry < reader->entries + reader->entry_count; entry++) {
        size_t size = wp_shape_size(&entry->shape);
        bool below = !bound || size < limit || (size == limit && entry > bound);
        if (below && (!best || size > wp_shape_size(&best->shape)))
            best = entry;
    }
    return best;
}

/* Largest first, since a long list is cut and the data is seldom the smallest array. */
static void reject_with_list(const wp_reader *reader) {
    char list[640] = "";
    size_t used = 0, shown = 0;
    for (const wp_entry *entry = NULL; used < 400 && (entry = largest_below(reader, entry)); shown++)
        used += snprintf(list + used, sizeof list - used, "%s%.80s (%s)", shown ? ", " : "", entry->path,
                         wp_shape_text(&entry->shape).text);
    if (shown < reader->entry_count)
        snprintf(list + used, sizeof list - used, " and %zu more", reader->entry_count - shown);
    if (reader->path)
        wp_reject(reader, "it has no numeric array '%s'; choose from %s", reader->path, list);
    else
        wp_reject(reader, "it holds several arrays; choose one, as in %s:%s, from %s", reader->name,
                  largest_below(reader, NULL)->path, list);
}

const wp_entry *wp_reader_choose(wp_reader *reader) {
    if (reader->only_listing)
        return NULL;
    if (!reader->entry_count) {
        wp_reject(reader, "this %s file holds no image or numeric array; export the data as one",
                  reader->layout.format->title);
        return NULL;
    }
    const wp_entry *chosen = NULL;
    size_t matches = 0;
    for (const wp_entry *entry = reader->entries; entry < reader->entries + reader->entry_count; entry++)
        if (reader->path ? !strcmp(entry->path, reader->path)
                         : reader->entry_count == 1 || wp_shape_size(&entry->shape) > 1)
            chosen = entry, matches++;
    if (matches == 1)
        return chosen;
    reject_with_list(reader);
    return NULL;
}

bool wp_file_entries(wp_scope *scope, const char *file, const wp_entry **entries, size_t *count) {
    wp_reader *reader = wp_reader_find(scope, file, NULL);
    if (!reader)
        return false;
    reader->only_listing = true;
    reader->path = NULL;
    if (reader->layout.format->has_paths)
        reader->layout.format->open(reader);
    *entries = reader->entries;
    *count = reader->entry_count;
    return wp_scope_ok(scope);
}
