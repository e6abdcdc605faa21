#include "backend/basis.h"
#include "backend/cpu/kernels/kernels.h"

const struct wp_basis_kernels WP_CPU(basis) = {0};
