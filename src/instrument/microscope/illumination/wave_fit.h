/* Measuring a wave whose carrier is roughly known. */
#pragma once

#include "instrument/microscope/illumination/stack.h"

typedef struct {
    double complex amplitudes[WP_MAX_FRAMES]; /* per frame of the group, where the widefield has brightness 1 */
    double error;                             /* of each */
    double lean[2]; /* of a part: the means of |q| - |q - k| and |q|^2 - |q - k|^2 over the frequencies that counted */
} wp_wave_fit;

typedef enum {
    WP_FIT_ALL,
    WP_FIT_CARRIER,       /* k is first moved to where the match is best */
    WP_FIT_ROUGH_CARRIER, /* the same, where that may be a few bins away */
    WP_FIT_INNER,         /* only where |q| < |q - k| */
    WP_FIT_OUTER          /* only the rest */
} wp_fit_kind;

/* Regresses the group's frames on the shifted widefield. Unless `for_bend` is NULL, the wave may get a bend in it. */
bool wp_fit_wave(wp_error *error, const wp_stack *stack, const wp_group *group, wp_fit_kind kind, wp_scope *for_bend,
                 wp_wave *wave, wp_wave_fit *fit);

/* Sets the turns of a bend from its blocks' matches, whose sum is real and positive. */
bool wp_find_bend(wp_scope *scope, const float complex *matches, wp_bend *bend);
