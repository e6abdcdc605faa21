/* A tiled plane is never in memory whole, so the report shows it averaged over blocks. */
#pragma once

#include "run/pieces/parcel.h"
#include "run/tiles/tiles.h"

typedef struct wp_overview wp_overview;

/* It belongs to the setup's scope. Its own setup is that one with the coarser grid. */
wp_overview *wp_overview_new(wp_setup *setup);
const wp_setup *wp_overview_setup(const wp_overview *overview);

/* `name` has to outlive the overview. */
bool wp_overview_add(wp_overview *overview, const char *name, wp_array_role role, const wp_box *box,
                     const float *values);

/* A copy of the survey's parcel with the plane's arrays added. The overview is then ready for the next plane. */
const wp_parcel *wp_overview_take(wp_scope *scope, wp_overview *overview, const wp_parcel *survey);
