/* The worked example: blur a phantom, restore it with the defaults, and draw the outcome. */
#include "io/picture.h"
#include "run/job.h"

enum {
    SIDE = 192,
    PIXELS = SIDE * SIDE,
    PSF_SIDE = 13,
    PSF_PIXELS = PSF_SIDE * PSF_SIDE,
    ZOOM = 2,
    GAP = 8,
    PANELS = 4
};

static const double PSF_WIDTH = 1.8;
static const wp_shape SHAPE = {2, {SIDE, SIDE}}, PSF_SHAPE = {2, {PSF_SIDE, PSF_SIDE}};

static const wp_command command = {"demo", "Run a worked example, and leave pictures to look at.",
                                   "wellposed demo -o demo\n"};

static void declare(wp_settings *settings, const wp_instrument *unused) {
    (void)unused;
    wp_settings_declare(settings, wp_common_options);
}

static float *gaussian_psf(wp_scope *scope) {
    float *psf = WP_NEW(scope, float, PSF_PIXELS);
    for (int i = 0; psf && i < PSF_PIXELS; i++) {
        const int y = i / PSF_SIDE - PSF_SIDE / 2, x = i % PSF_SIDE - PSF_SIDE / 2;
        psf[i] = (float)exp(-(x * x + y * y) / (2 * PSF_WIDTH * PSF_WIDTH));
    }
    return psf;
}

static void free_job(void *job) {
    wp_job_free(job);
}

/* A job with the demo's own options, except for its folder. */
static wp_job *new_step(wp_job *demo, const char *name, const float *psf) {
    wp_job *step = wp_job_new(name);
    if (!wp_defer(&demo->run_scope, free_job, step))
        return NULL;
    for (const wp_setting *setting = demo->settings.first; setting; setting = setting->next)
        if (strcmp(setting->option->name, "output") != 0)
            wp_job_set(step, setting->option->name, setting->option->kind == WP_OPTION_FLAG ? NULL : setting->text);
    wp_job_set_array(step, "psf", psf, &PSF_SHAPE);
    wp_job_set_progress(step, demo->progress, demo->progress_user);
    return step;
}

static bool run_step(wp_job *demo, wp_job *step) {
    const wp_status status = wp_job_run(step);
    if (status != WP_OK)
        wp_error_record(&demo->error, status, "%s", wp_job_message(step));
    return status == WP_OK;
}

static bool keep(wp_job *demo, const char *name, const wp_shape *shape, const float *values) {
    return wp_outputs_write(&demo->outputs, name, NULL, &(wp_layout){.shape = *shape}, &(wp_region){.shape = *shape},
                            values);
}

typedef struct {
    const uint8_t *bytes;
    size_t size;
} picture;

static bool print_picture(FILE *file, const void *content) {
    const picture *png = content;
    return fwrite(png->bytes, 1, png->size, file) == png->size;
}

static bool draw(wp_job *demo, const float *const panels[PANELS]) {
    const size_t height = (size_t)SIDE * ZOOM, pitch = height + GAP, width = PANELS * pitch - GAP,
                 count = height * width;
    const float whites[PANELS] = {100, 100, 100, 12};
    uint8_t *pixels = WP_NEW(&demo->run_scope, uint8_t, count);
    for (size_t i = 0; pixels && i < count; i++) {
        const size_t panel = i % width / pitch, x = i % width % pitch / ZOOM, y = i / width / ZOOM;
        const float shade = x < SIDE ? panels[panel][y * SIDE + x] / whites[panel] : 1;
        pixels[i] = (uint8_t)(255 * wp_min(wp_max(shade, 0), 1));
    }
    picture png;
    return pixels && wp_png_encode(&demo->run_scope, pixels, height, width, 1, &png.bytes, &png.size) &&
           wp_outputs_print(&demo->outputs, "pictures.png", print_picture, &png);
}

static bool present(wp_job *demo, wp_job *deconv, const float *truth, const float *data) {
    const float *estimate = wp_job_array(deconv, "estimate", NULL), *std = wp_job_array(deconv, "std", NULL);
    const float *lower = wp_job_array(deconv, "lower", NULL), *upper = wp_job_array(deconv, "upper", NULL);
    if (!estimate || !std || !lower || !upper)
        return wp_fail(&demo->error, "the demo's results could not be read back");
    double before = 0, after = 0, covered = 0;
    for (int i = 0; i < PIXELS; i++) {
        before += pow(data[i] - truth[i], 2);
        after += pow(estimate[i] - truth[i], 2);
        covered += lower[i] <= truth[i] && truth[i] <= upper[i];
    }
    wp_note(&demo->setup,
            "the error fell from %.1f to %.1f, and the 95%% interval holds the truth at %.1f%% of the pixels",
            sqrt(before / PIXELS), sqrt(after / PIXELS), 100 * covered / PIXELS);
    if (!demo->outputs.folder)
        return true;
    wp_note(&demo->setup, "open %s/pictures.png (truth, data, estimate, std) and %s/deconv/report.html",
            demo->outputs.folder, demo->outputs.folder);
    return draw(demo, (const float *[]){truth, data, estimate, std});
}

/* The inputs are left beside the pictures, to try other options on. */
static bool run(wp_job *demo) {
    const float *psf = gaussian_psf(&demo->run_scope);
    if (!psf)
        return false;
    wp_job *simulate = new_step(demo, "simulate", psf), *deconv = new_step(demo, "deconv", psf);
    wp_job_set(simulate, "data", "shapes");
    wp_job_set(simulate, "size", wp_shape_text(&SHAPE).text);
    wp_job_set(simulate, "noise", "gaussian:sigma=2");
    if (!run_step(demo, simulate))
        return false;
    const float *truth = wp_job_array(simulate, "truth", NULL), *data = wp_job_array(simulate, "data", NULL);
    wp_job_set_array(deconv, "data", data, &SHAPE);
    if (demo->outputs.folder)
        wp_job_set(deconv, "output", wp_format(&demo->run_scope, "%s/deconv", demo->outputs.folder));
    return keep(demo, "truth", &SHAPE, truth) && keep(demo, "data", &SHAPE, data) &&
           keep(demo, "psf", &PSF_SHAPE, psf) && run_step(demo, deconv) && present(demo, deconv, truth, data);
}

const wp_runner wp_demo_runner = {&command, NULL, declare, run};
