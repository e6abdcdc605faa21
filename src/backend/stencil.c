#include "backend/stencil.h"

#include <stdlib.h>

bool wp_stencil_index(wp_stencil *stencil) {
    stencil->line_count = 0;
    memset(stencil->reach, 0, sizeof stencil->reach);
    for (int i = 0; i < stencil->tap_count; i++) {
        const int *shift = stencil->taps[i].shift;
        for (int axis = 0; axis < 3; axis++) {
            if (abs(shift[axis]) > WP_MAX_REACH)
                return false;
            if (abs(shift[axis]) > stencil->reach[axis])
                stencil->reach[axis] = abs(shift[axis]);
        }
        int line = 0;
        while (line < stencil->line_count && memcmp(stencil->lines[line], shift, sizeof *stencil->lines) != 0)
            line++;
        if (line == WP_MAX_LINES)
            return false;
        if (line == stencil->line_count)
            memcpy(stencil->lines[stencil->line_count++], shift, sizeof *stencil->lines);
        stencil->line_of[i] = line;
    }
    return true;
}
