/* The moves that a sweep is made of. */
#pragma once

#include "sample/chain.h"

/* Sets where a chain begins. It comes first in a sweep, and does nothing after the approach. */
extern const wp_move wp_start_move;

/* The hidden weights and locations given x, then x given them, by a perturbed linear solve. */
extern const wp_move wp_solve_move;

/* x along a Hamiltonian trajectory, with the hidden variables integrated out. */
extern const wp_move wp_glide_move;

/* Each learned parameter given x. */
extern const wp_move wp_parameter_move;

/* A scale together with the part of x that it governs. */
extern const wp_move wp_flow_move;

/* Sums the edge and outlier maps. */
extern const wp_move wp_map_move;

/* Changes the ensemble's list of the ordinary moves, if the problem needs those of labels/moves.c. */
bool wp_choose_hidden_moves(wp_error *error, wp_ensemble *ensemble);
