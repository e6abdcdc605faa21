#pragma once

#include "backend/backend.h"

struct wp_descent_kernels {
    int unused;
};
