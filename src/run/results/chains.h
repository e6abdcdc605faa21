/* chains.nc: the traces, laid out as ArviZ's InferenceData. */
#pragma once

#include "run/pieces/parcel.h"
#include "run/results/outputs.h"

/* ArviZ opens every group of a file, which is slow for many. */
enum { WP_TRACED_PLANES = 16 };

/* Adds a plane's group, if there is a folder and it has traces. *path is NULL until the file has been started. */
bool wp_chains_add_plane(wp_scope *scope, wp_outputs *outputs, const char **path, size_t plane,
                         const wp_parcel *parcel);
