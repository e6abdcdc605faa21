#include "backend/descent.h"
#include "backend/cpu/kernels/kernels.h"

const struct wp_descent_kernels WP_CPU(descent) = {0};
