#include "instrument/microscope/sim/sim.h"

#include "instrument/microscope/optics.h"

static const wp_option options[] = {
    {"patterns", WP_OPTION_ARRAY, "FILE", .help = "The illumination, (frame, y, x) on the unknowns' grid.",
     .repeats = 1},
    {"zoom", WP_OPTION_INTEGER, "Z", NULL,
     "Unknowns per data pixel and axis; 2, unless the patterns' shape implies another.", 1, 16, 0},
    {0},
};

static bool has_patterns(const wp_setup *setup) {
    return wp_setting_given(setup->settings, "patterns");
}

static bool plan(wp_setup *setup) {
    if (!has_patterns(setup))
        return wp_sim_estimated_plan(setup);
    for (const wp_option *option = wp_sim_estimation_options; option->name; option++)
        if (wp_setting_given(setup->settings, option->name))
            return wp_refuse(setup->scope->error, "--%s is for patterns that are estimated; leave out it or --patterns",
                             option->name);
    return wp_sim_given_plan(setup);
}

static bool model_plane(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model) {
    return (has_patterns(setup) ? wp_sim_given_model : wp_sim_estimated_model)(scope, setup, place, model);
}

float *wp_sim_widefield(wp_scope *scope, const wp_setup *setup, const float *data) {
    const wp_shape frames = wp_shape_of_axes(&setup->data.shape, setup->data_axes);
    const wp_shape result = wp_shape_of_axes(&setup->result.shape, setup->result_axes);
    const size_t area = frames.n[frames.rank - 2] * frames.n[frames.rank - 1], sections = wp_shape_size(&frames) / area;
    const size_t planes = result.rank == 3 ? result.n[0] : 1;
    float *mean = WP_NEW(scope, float, planes *area);
    for (size_t section = 0; mean && section < sections; section++) {
        float *plane = mean + (planes > 1 ? wp_sim_estimated_plane_of(setup, section) * area : 0);
        for (size_t i = 0; i < area; i++)
            plane[i] += data[section * area + i] * (float)planes / (float)sections;
    }
    return mean;
}

const wp_instrument wp_sim = {{"sim", "Reconstruct structured-illumination frames.",
                               "wellposed sim raw.dv --orientations 3 --phases 3 --na 1.49 --wavelength 525nm -o sim\n"
                               "wellposed sim frames.tif --patterns patterns.tif --psf psf.tif -o sim\n"},
                              {wp_psf_options, wp_optics_options, options, wp_sim_estimation_options},
                              "patterns",
                              plan,
                              model_plane,
                              wp_sim_given_observe};
