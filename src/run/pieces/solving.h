/* A solving command is cut into pieces, each of which is solved on its own into a parcel. A piece is a plane or, if the
 * planes are tiled, a plane's survey and then each of its tiles. */
#pragma once

#include "run/checkpoint/checkpoint.h"
#include "run/pieces/parcel.h"
#include "run/pieces/planes.h"

typedef struct {
    wp_job *job;
    const wp_method *method;
    wp_assumptions assumptions;
    wp_planes planes;
    wp_companion labels;
    wp_checkpoint *checkpoint;
    bool tiled;
    wp_reach reach; /* all 0 unless the instrument can be tiled */
    wp_tiling tiling;
    size_t crew;     /* the threads that take whole planes; 1 if planes are solved one by one */
    double deadline; /* by which the last piece has to stop */
} wp_solving;

typedef struct {
    size_t plane, part;      /* of a tiled plane, part 0 is the survey, and the tiles follow */
    const wp_parcel *survey; /* a tile's */
    const wp_team *team;     /* NULL for one process */
    size_t pieces_left;      /* that this process has to solve in the time left, with this one */
    bool shown;              /* the report may want its data and residuals */
} wp_piece;

static inline size_t wp_parts_per_plane(const wp_solving *s) {
    return s->tiled ? 1 + wp_tile_count(&s->tiling) : 1;
}

static inline size_t wp_piece_count(const wp_solving *s) {
    return s->planes.count * wp_parts_per_plane(s);
}

static inline size_t wp_piece_index(const wp_solving *s, const wp_piece *piece) {
    return piece->plane * wp_parts_per_plane(s) + piece->part;
}

/* memory.c */

/* Predicts the memory needed, and tiles the planes or refuses the job if there is not that much. Or, if the checkpoint
 * has a plan already, follows that. `bytes` gets the prediction. */
bool wp_plan_memory(wp_solving *s, double *bytes);

/* piece.c */

/* NULL, with no error recorded, if the piece was stopped before it had any result, and on a team's later members. */
wp_parcel *wp_solve_piece(wp_scope *scope, const wp_solving *s, const wp_piece *piece);

/* hold.c */

/* What a survey learned, as a new object; and the refusal of whatever can't be solved in tiles. */
json_t *wp_held_values(const wp_parcel *survey);
const char *wp_tiling_obstacle(wp_scope *scope, const wp_solving *s);

/* Turns the job's settings and assumptions into a tile's. */
bool wp_hold_settings(wp_scope *scope, const wp_method *method, const json_t *held, wp_settings *settings,
                      wp_assumptions *assumptions);

/* Fixes the parameters of the noise, and if asked those of the priors. */
void wp_hold_parameters(const json_t *held, bool priors, wp_problem *problem);

/* schedule.c */

/* The best parcel to be had of a piece, stored or if it `solves` new, without the memory that it was solved in. */
wp_parcel *wp_obtain_copy(wp_scope *scope, const wp_solving *s, const wp_piece *piece, bool solves);

/* Solves every piece, here or on other ranks, and gathers the parcels into the job's results. */
bool wp_run_pieces(wp_solving *s);
