/* What the X-ray instrument tells filtered back-projection, beyond its operator. */
#pragma once

#include "instrument/ct/sinogram.h"

struct wp_tomograph {
    wp_beam beam;
    wp_orbit orbit;
};

extern const wp_method wp_fbp_method;
