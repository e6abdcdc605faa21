/* The command that makes a PSF, as deconv would for the same options. */
#include "instrument/microscope/optics.h"
#include "instrument/space.h"
#include "io/axes.h"
#include "run/job.h"

/* Stands for data too large to limit the PSF. */
enum { LONG_AXIS = 1 << 12 };

static const wp_command command = {
    "psf", "Make a PSF from the optics, a shape, beads or an OTF. A data file lends its metadata.",
    "wellposed psf --na 1.4 --wavelength 525nm --pixel 65nm -o psf\n"
    "wellposed psf cells.ome.tif --immersion oil -o psf\n"
    "wellposed psf --beads beads.tif -o psf\n"};

static void declare(wp_settings *settings, const wp_instrument *unused) {
    (void)unused;
    wp_settings_declare(settings, wp_data_options);
    wp_settings_declare(settings, wp_optics_options);
    wp_settings_declare(settings, wp_common_options);
}

/* With no data, the options tell how many axes and channels there are. */
static bool imagine_data(wp_setup *setup) {
    const wp_settings *settings = setup->settings;
    double lengths[WP_MAX_WAVELENGTHS];
    size_t channels;
    if (!wp_setting_lengths(setup, "wavelength", false, lengths, WP_MAX_WAVELENGTHS, &channels))
        return false;
    const bool flat = !wp_setting_given(settings, "z-step") && !wp_setting_given(settings, "fwhm") &&
                      !wp_setting_given(settings, "beads");
    wp_layout *data = &setup->data;
    if (channels > 1) {
        data->axes[0].kind = WP_AXIS_CHANNEL;
        data->shape.n[data->shape.rank++] = channels;
    }
    for (int axis = flat; axis < 3; axis++)
        data->shape.n[data->shape.rank++] = LONG_AXIS;
    return true;
}

static bool write_psfs(wp_job *job, const wp_psfs *psfs) {
    const wp_shape *shape = &psfs->kernel.shape;
    const size_t size = wp_shape_size(shape), first = psfs->count > 1;
    wp_layout layout = {.shape = {(int)first + shape->rank, {psfs->count}}, .axes = {{.kind = WP_AXIS_CHANNEL}}};
    for (int axis = 0; axis < shape->rank; axis++) {
        layout.shape.n[first + axis] = shape->n[axis];
        layout.axes[first + axis] = psfs->axes[axis];
        layout.axes[first + axis].kind = WP_AXIS_SPACE;
    }
    const wp_stream host = {wp_cpu_backend(0), job->stream.threads, NULL};
    float *values = job->outputs.folder ? wp_array_unset(&job->run_scope, &host, psfs->count * size)
                                        : wp_outputs_room(&job->outputs, "psf", &layout.shape);
    for (size_t start = 0; values && start < psfs->count * size; start += size) {
        const double sum = wp_sum(&host, size, psfs->kernel.values + start);
        if (!(sum > 0))
            return wp_refuse(&job->error, "the PSF does not have a positive sum; check what it was made from");
        wp_scale(&host, size, 1 / sum, psfs->kernel.values + start, values + start);
    }
    const char *format = wp_setting_given(&job->settings, "format") ? NULL : "tif";
    return values &&
           wp_outputs_write(&job->outputs, "psf", format, &layout, &(wp_region){.shape = layout.shape}, values);
}

static bool run(wp_job *job) {
    wp_setup *setup = &job->setup;
    if (!(wp_setting_given(&job->settings, "data") ? wp_job_open_data(job) != NULL : imagine_data(setup)))
        return false;
    const char *source = wp_psf_source(setup);
    wp_layout space;
    wp_psfs psfs;
    return source && wp_sampled_space(setup, wp_last_axes(wp_spatial_axes(&setup->data, 1), 3), &space) &&
           wp_psfs_make(setup, source, &space, 1, &psfs) && write_psfs(job, &psfs);
}

const wp_runner wp_psf_runner = {&command, NULL, declare, run};
