#pragma once

#include "backend/backend.h"

struct wp_basis_kernels {
    int unused;
};
