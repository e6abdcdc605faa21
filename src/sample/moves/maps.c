#include "sample/moves/moves.h"

/* The maps are for looking at, so some of the draws are enough. */
enum { PERIOD = 4 };

static bool start(wp_scope *scope, wp_chain *chain) {
    return wp_edge_maps_init(scope, &chain->maps, &chain->space);
}

static void run(wp_chain *chain) {
    if (chain->ensemble->phase == WP_SAMPLE && chain->sweep % PERIOD == 0)
        wp_edge_maps_add(&chain->maps, &chain->gaussian, chain->x);
}

static bool report(wp_scope *scope, wp_ensemble *ensemble, const wp_experience *pooled, wp_solution *solution) {
    (void)scope, (void)pooled;
    wp_chain *first = ensemble->chains;
    for (size_t c = 1; c < ensemble->options.chains; c++)
        wp_edge_maps_merge(&first->maps, &ensemble->chains[c].maps, &first->space);
    wp_edge_maps_finish(&first->maps, &first->space, solution);
    return true;
}

const wp_move wp_map_move = {.start = start, .run = run, .report = report};
