/* Keeps one piece's inner state in the checkpoint: its settled problem, and its method's own state. Every later release
 * carries on from it. State that does not fit is noticed as it is restored, and the piece then starts again. */
#pragma once

#include "run/checkpoint/checkpoint.h"
#include "run/results/draws.h"

typedef struct {
    wp_keeper keeper;
    wp_checkpoint *checkpoint;
    size_t piece, pieces;
    json_t *held;               /* what a tile has from its survey; or NULL */
    const wp_team *team;        /* or NULL */
    bool reads, writes;         /* of a team, only the first member writes */
    double last_deadline;       /* the job's; an earlier one only ends this piece's share of the time */
    const wp_draw_spool *spool; /* or NULL */
    wp_problem posed;           /* as it was before it was settled */
    const wp_problem *settled;  /* NULL unless there is one yet to be saved */
    bool spoilt;                /* what was saved could not be restored */
} wp_piece_keeper;

/* Sets the calls and the timer, once the other fields are set. */
void wp_keeper_start(wp_piece_keeper *k);

/* Settles the problem as it was before, if that was saved. */
bool wp_keeper_restore_problem(wp_scope *scope, wp_piece_keeper *k, wp_problem *problem, bool *restored);
void wp_keeper_save_problem(wp_piece_keeper *k);
