#include "approximate/spread.h"

#include "approximate/smoothing.h"
#include "backend/tasks.h"
#include "optimise/minimiser.h"
#include "optimise/terms.h"
#include "sample/independent.h"

enum { LEAST_DRAWS = 10, MOST_DRAWS = 512, DRAWN_VALUES = 1 << 19, MOST_STEPS = 5000 };

/* Of a solve's first residual. */
static const double ROUGH = 0.03, CLOSE = 0.01;

static bool add_rooms(wp_scope *scope, wp_spread *s) {
    const wp_stream *stream = s->space.stream;
    const size_t n = s->problem.size;
    s->room_count = wp_solves_at_once(stream, n);
    if (!(s->rooms = WP_NEW(scope, wp_draw_room, s->room_count)))
        return false;
    s->rooms[0] = (wp_draw_room){s->deviation, s->residual, s->work, .term_work = s->space.work};
    wp_workspace space;
    for (size_t i = 1; i < s->room_count && wp_workspace_init(scope, &space, &s->problem, stream); i++)
        s->rooms[i] = (wp_draw_room){wp_array_new(scope, stream, n), wp_array_new(scope, stream, n),
                                     wp_array_new(scope, stream, wp_cg_work(n)), .term_work = space.work};
    return wp_scope_ok(scope);
}

bool wp_spread_init(wp_scope *scope, wp_spread *s, wp_gaussian *source, const float *centre, wp_random random) {
    const wp_stream *stream = source->space->stream;
    const size_t n = source->space->problem->size;
    *s = (wp_spread){source,
                     centre,
                     *source->space->problem,
                     *source->space,
                     .random = random,
                     .deviation = wp_array_new(scope, stream, n),
                     .residual = wp_array_new(scope, stream, n),
                     .work = wp_array_new(scope, stream, wp_cg_work(n)),
                     .squares = {wp_array_new(scope, stream, n), wp_array_new(scope, stream, n)}};
    s->space.problem = &s->problem;
    /* Any law will do that has weights of its own. */
    if (wp_problem_bounded(&s->problem) &&
        !(wp_append_identity(scope, stream, &s->problem, wp_builtin_law("laplace")) &&
          wp_gaussian_init(scope, &s->gaussian, &s->space)))
        return false;
    return add_rooms(scope, s);
}

static void weigh_bounds(wp_spread *s) {
    const wp_stream *stream = s->space.stream;
    const size_t n = s->problem.grid_size, last = s->problem.term_count - 1;
    wp_quadratic *bounds = &s->gaussian.terms[last];
    float *pull = s->residual, *inside = s->deviation, *weights = bounds->own_precision;
    wp_gaussian_residual(s->source, s->centre, NULL, pull);
    wp_apply(stream, n, WP_MAP_ABOVE, s->centre, s->problem.low, inside);
    wp_scale(stream, n, -1, s->centre, weights);
    wp_apply(stream, n, WP_MAP_ABOVE, weights, -s->problem.high, weights);
    wp_multiply(stream, n, weights, inside, inside);
    wp_add_product(stream, n, -1, inside, pull, pull);
    wp_multiply(stream, n, pull, pull, weights);
    bounds->precision = weights;
    s->space.values[s->problem.terms[last].first_key] = 1;
    for (size_t j = 0; j < last; j++)
        s->gaussian.terms[j].precision = s->source->terms[j].precision;
}

void wp_spread_update(wp_spread *s, bool ready) {
    memcpy(s->space.values, s->source->space->values, sizeof s->space.values);
    if (wp_problem_bounded(&s->problem)) {
        weigh_bounds(s);
        wp_gaussian_precondition(&s->gaussian);
    } else {
        if (!ready)
            wp_gaussian_precondition(s->source);
        s->gaussian = *s->source;
    }
    for (size_t j = 0; j < s->problem.term_count; j++)
        s->gaussian.terms[j].offset = NULL;
}

typedef struct {
    const wp_spread *spread;
    wp_random random;
    size_t count;
    double accuracy;
} batch;

/* The last draw goes to the first room, however many there are. */
static wp_draw_room *room_of(const batch *b, size_t draw) {
    return &b->spread->rooms[b->count - 1 - draw];
}

static void solve_one(const void *context, const wp_stream *stream, size_t draw, size_t worker) {
    (void)worker;
    const batch *b = context;
    wp_draw_room *room = room_of(b, draw);
    wp_gaussian gaussian = b->spread->gaussian;
    wp_workspace space = *gaussian.space;
    space.stream = stream;
    space.work = room->term_work;
    gaussian.space = &space;
    wp_random random = b->random;
    random.use += (uint32_t)(draw * space.problem->term_count);
    const wp_linear_system system = wp_gaussian_system(&gaussian);
    wp_fill(stream, system.size, 0, room->deviation);
    wp_gaussian_residual(&gaussian, room->deviation, &random, room->residual);
    const wp_cg_limits limits = {0, b->accuracy, MOST_STEPS};
    room->converged =
        wp_conjugate_gradient(stream, &system, limits, room->residual, room->deviation, room->cg_work).converged;
}

static batch solve(wp_spread *s, wp_random *random, size_t count, double accuracy) {
    const batch b = {s, *random, count, accuracy};
    wp_run_long_tasks(s->space.stream, count, count, solve_one, &b);
    random->use += (uint32_t)(count * s->problem.term_count);
    for (size_t draw = 0; draw < count; draw++)
        s->cut_short |= accuracy < ROUGH && !room_of(&b, draw)->converged;
    return b;
}

void wp_spread_draw(wp_spread *s, size_t count, bool counted, wp_draw_visitor *visit, void *context) {
    for (size_t done = 0; done < count; done += s->room_count) {
        const batch b = solve(s, &s->random, wp_min_size(count - done, s->room_count), counted ? CLOSE : ROUGH);
        for (size_t draw = 0; draw < b.count; draw++) {
            const float *deviation = room_of(&b, draw)->deviation;
            if (counted)
                wp_add_product(s->space.stream, s->problem.size, 1, deviation, deviation, s->squares[s->count++ % 2]);
            if (visit)
                visit(context, deviation);
        }
    }
}

/* In a large image neighbours make up for few draws. A small problem can afford many. */
size_t wp_spread_goal(const wp_problem *problem, const wp_settings *settings) {
    const size_t given = (size_t)(wp_setting_number(settings, "draws") * wp_setting_number(settings, "chains"));
    const size_t draws = wp_min_size(wp_max_size(DRAWN_VALUES / problem->size, LEAST_DRAWS), MOST_DRAWS);
    return wp_round_up(given ? wp_max_size(given, 4) : draws, 2);
}

static void draw_whole(void *context, wp_random *random, float *x) {
    wp_spread *s = context;
    solve(s, random, 1, CLOSE / 10);
    wp_combine(s->space.stream, s->problem.size, 1, s->centre, 1, s->deviation, x);
}

bool wp_spread_report(wp_scope *scope, wp_spread *s, const wp_request *request, wp_solution *solution) {
    const wp_stream *stream = s->space.stream;
    const size_t goal = wp_spread_goal(&s->problem, request->settings);
    while ((s->count < goal || s->count % 2) && !wp_monitor_stopped(stream->monitor)) {
        wp_monitor_update(stream->monitor, "error bars", (double)s->count / (double)goal, -1);
        const size_t missing = wp_max_size(goal, wp_round_up(s->count, 2)) - s->count;
        wp_spread_draw(s, wp_min_size(missing, s->room_count), true, NULL, NULL);
    }
    /* The last draw was cut short, so the result so far is the centre alone. */
    if (request->wraps_up && wp_monitor_stopped(stream->monitor))
        return true;
    wp_json_count(solution->details, "draws", s->count);
    if (!wp_monitor_check(stream->monitor, scope->error) ||
        !wp_record_independent(scope, s->source->space, request, (wp_drawer){draw_whole, s}, solution) ||
        !wp_pool_variances(scope->error, &s->gaussian, s->squares, s->count))
        return false;
    if (s->cut_short)
        wp_give_up(solution,
                   "the draws' solves did not converge, so the error bars are too narrow; use a stronger prior");
    float *std = s->squares[0], *lower = s->squares[1], *upper = s->deviation;
    wp_apply(stream, s->problem.size, WP_MAP_ROOT, std, 0, std);
    wp_report_normal(&s->space, s->centre, std, lower, upper, solution);
    wp_clip_to_bounds(&s->space, lower);
    wp_clip_to_bounds(&s->space, upper);
    return true;
}
