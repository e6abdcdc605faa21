/* calibration.json, as docs/microscopy.md describes it. */
#pragma once

#include "instrument/microscope/illumination/illumination.h"

typedef struct {
    wp_acquisition acquisition; /* its scheme and counts */
    wp_illumination light;      /* its waves, blur and halo */
    long long height, width;    /* of the frames that it holds for */
} wp_calibration;

/* A new object, the file's contents. */
json_t *wp_calibration_describe(const wp_frames *frames, const wp_illumination *light);

/* NULL after a refusal. */
const wp_calibration *wp_calibration_read(wp_scope *scope, const char *path);
