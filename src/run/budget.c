#include "run/budget.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>
#include <unistd.h>

const wp_option wp_budget_options[] = {
    {"resume", WP_OPTION_FLAG,
     .help = "Carry on from where the run in the folder stopped, or extend it to a greater --draws or --ess."},
    {"time", WP_OPTION_TEXT, "DURATION", .help = "Give the best result within this time, such as 90s, 10m or 2h."},
    {"checkpoint", WP_OPTION_TEXT, "DURATION|off",
     .help = "How often the chains are saved. If left out, every minute, or less often if saving is slow."},
    {"memory", WP_OPTION_TEXT, "SIZE",
     .help = "The most that a process may use, such as 500M or 4G. If left out, what is free."},
    {"tile", WP_OPTION_INTEGER, "N", NULL,
     "Solve in overlapping tiles of at most N a side. If left out, only a plane that won't fit in memory is tiled.", 16,
     1e9, 0},
    {0},
};

typedef struct {
    const char *name;
    double size;
} unit;

static bool read_quantity(const char *text, const unit *units, double *value) {
    char *end;
    const double number = strtod(text, &end);
    for (end += strspn(end, " "); units->name; units++)
        if (strcasecmp(end, units->name) == 0 && number > 0 && isfinite(number)) {
            *value = number * units->size;
            return true;
        }
    return false;
}

bool wp_setting_seconds(wp_error *error, const wp_settings *settings, const char *name, double *seconds) {
    static const unit units[] = {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}, {0}};
    const char *text = wp_setting_text(settings, name);
    return !text || read_quantity(text, units, seconds) ||
           wp_refuse(error, "--%s can't be '%s'; give a time with its unit, such as 90s, 10m or 2h", name, text);
}

bool wp_setting_bytes(wp_error *error, const wp_settings *settings, const char *name, double *bytes) {
    static const unit units[] = {{"M", 1e6},      {"MB", 1e6}, {"MiB", 0x1p20}, {"G", 1e9},      {"GB", 1e9},
                                 {"GiB", 0x1p30}, {"T", 1e12}, {"TB", 1e12},    {"TiB", 0x1p40}, {0}};
    const char *text = wp_setting_text(settings, name);
    return !text || read_quantity(text, units, bytes) ||
           wp_refuse(error, "--%s can't be '%s'; give a size with its unit, such as 500M or 4G", name, text);
}

/* The number that follows `key` at the start of a line; NAN if there is none. */
static double number_in(const char *folder, const char *name, const char *key) {
    char line[PATH_MAX + 64];
    snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE *file = fopen(line, "re");
    double number = NAN;
    for (char *end; file && isnan(number) && fgets(line, sizeof line, file);)
        if (strncmp(line, key, strlen(key)) == 0) {
            number = strtod(line + strlen(key), &end);
            number = end == line + strlen(key) ? NAN : number;
        }
    if (file)
        fclose(file);
    return number;
}

typedef struct {
    const char *mark, *mount, *limit, *usage, *cache[2];
} hierarchy;

/* Cached files count as used, but give way. A limit on any group above binds too. Returns at most `least`. */
static double free_in_groups(const hierarchy *h, const char *group, double least) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", h->mount, group);
    for (char *slash = strchr(folder, '\0'); slash && slash >= folder + strlen(h->mount);
         slash = strrchr(folder, '/')) {
        *slash = '\0';
        double room = number_in(folder, h->limit, "") - number_in(folder, h->usage, "");
        for (int i = 0; i < 2 && room < least; i++)
            room += fmax(number_in(folder, "memory.stat", h->cache[i]), 0);
        least = fmin(least, room);
    }
    return least;
}

static double free_in_control_groups(double least) {
    static const hierarchy hierarchies[] = {
        {"::", "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
        {":memory:",
         "/sys/fs/cgroup/memory",
         "memory.limit_in_bytes",
         "memory.usage_in_bytes",
         {"total_active_file ", "total_inactive_file "}}};
    FILE *file = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX / 2]; file && fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        const char *rest = line + strspn(line, "0123456789");
        for (const hierarchy *h = hierarchies; h < hierarchies + WP_COUNT(hierarchies); h++)
            if (strncmp(rest, h->mark, strlen(h->mark)) == 0)
                least = free_in_groups(h, rest + strlen(h->mark), least);
    }
    if (file)
        fclose(file);
    return least;
}

double wp_free_memory(void) {
    double least = free_in_control_groups(fmin(1024 * number_in("/proc", "meminfo", "MemAvailable:"), INFINITY));
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        least = fmin(least, (double)limit.rlim_cur - 1024 * number_in("/proc/self", "status", "VmSize:"));
    return fmax(least, 0);
}

double wp_resident_memory(void) {
    FILE *file = fopen("/proc/self/statm", "re");
    double pages = 0;
    if (file && fscanf(file, "%*f %lf", &pages) != 1)
        pages = 0;
    if (file)
        fclose(file);
    return pages * (double)sysconf(_SC_PAGESIZE);
}
