/* The point estimates that choose their own weights. */
#pragma once

#include "problem/method.h"

extern const wp_method wp_map_method;
