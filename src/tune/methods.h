/* The point estimates that choose their own weights. */
#pragma once

#include "problem/method.h"

extern const wp_method wp_map_method, wp_tikhonov_method, wp_wiener_method, wp_maxent_method;
