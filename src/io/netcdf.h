/* NetCDF-4 files, written as the HDF5 that they are: groups of float32 variables over named dimensions. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { WP_NETCDF_MAX_DIMENSIONS = 8 };

typedef struct {
    const char *name;
    size_t length;
    const int64_t *coordinates;
} wp_netcdf_dimension;

typedef struct {
    const char *name;
    unsigned dimensions; /* bit d stands for the group's dimension d; they come in that order */
    const float *values;
} wp_netcdf_variable;

typedef struct {
    const char *name, *text;
} wp_netcdf_attribute;

typedef struct {
    const char *name;
    wp_netcdf_dimension dimensions[WP_NETCDF_MAX_DIMENSIONS]; /* those of length 0 are left out */
    wp_netcdf_attribute attributes[4];                        /* those with no name are left out */
    const wp_netcdf_variable *variables;
    size_t variable_count;
} wp_netcdf_group;

/* Adds a group to the file at `path`, or with `first` starts the file with it. Messages call the file `title`. */
bool wp_netcdf_write(wp_error *error, const char *path, const char *title, bool first, const wp_netcdf_group *group);
