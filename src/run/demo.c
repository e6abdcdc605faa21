/* The worked example: blur a phantom, restore it with the defaults, and draw the outcome. */
#include "io/picture.h"
#include "run/job.h"

enum { SIDE = 192, PSF_SIDE = 13, ZOOM = 2, GAP = 8, PANELS = 4 };

static const wp_command command = {"demo", "Run a worked example, and leave pictures to look at.",
                                   "wellposed demo -o demo\n"};

static void declare(wp_settings *settings, const wp_instrument *instrument) {
    (void)instrument;
    wp_settings_declare(settings, wp_common_options);
}

static void free_job(void *job) {
    wp_job_free(job);
}

/* A job with the demo's own options, whose results go to a folder inside the demo's. */
static wp_job *new_step(wp_job *demo, const char *name) {
    static const wp_shape shape = {2, {PSF_SIDE, PSF_SIDE}};
    float *psf = WP_NEW(&demo->run_scope, float, PSF_SIDE *PSF_SIDE);
    for (int i = 0; psf && i < PSF_SIDE * PSF_SIDE; i++) {
        const int y = i / PSF_SIDE - PSF_SIDE / 2, x = i % PSF_SIDE - PSF_SIDE / 2;
        psf[i] = (float)exp(-(x * x + y * y) / (2 * 1.8 * 1.8));
    }
    wp_job *step = wp_job_new(name);
    if (!wp_defer(&demo->run_scope, free_job, step))
        return NULL;
    for (const wp_setting *setting = demo->settings.first; setting; setting = setting->next)
        wp_job_set(step, setting->option->name, setting->option->kind == WP_OPTION_FLAG ? NULL : setting->text);
    if (demo->outputs.folder)
        wp_job_set(step, "output", wp_format(&demo->run_scope, "%s/%s", demo->outputs.folder, name));
    wp_job_set_array(step, "psf", psf, &shape);
    wp_job_set_progress(step, demo->progress, demo->progress_user);
    return step;
}

static bool run_step(wp_job *demo, wp_job *step) {
    const wp_status status = wp_job_run(step);
    if (status != WP_OK)
        wp_error_record(&demo->error, status, "%s", wp_job_message(step));
    return status == WP_OK;
}

static bool draw(wp_job *demo, const float *const panels[PANELS]) {
    const size_t height = (size_t)SIDE * ZOOM, width = PANELS * (height + GAP) - GAP;
    const float whites[PANELS] = {100, 100, 100, 12};
    uint8_t *pixels = WP_NEW(&demo->run_scope, uint8_t, height * width);
    for (size_t i = 0; pixels && i < height * width; i++) {
        const size_t panel = i % width / (height + GAP), x = i % width % (height + GAP) / ZOOM, y = i / width / ZOOM;
        pixels[i] = x < SIDE ? (uint8_t)(255 * wp_min(wp_max(panels[panel][y * SIDE + x] / whites[panel], 0), 1)) : 255;
    }
    const uint8_t *bytes;
    size_t size;
    return pixels && wp_png_encode(&demo->run_scope, pixels, height, width, 1, &bytes, &size) &&
           wp_outputs_write_document(&demo->outputs, "pictures.png", bytes, size);
}

static bool run(wp_job *demo) {
    wp_job *simulate = new_step(demo, "simulate"), *deconv = new_step(demo, "deconv");
    wp_job_set(simulate, "data", "shapes");
    wp_job_set(simulate, "size", wp_format(&demo->run_scope, "%d,%d", SIDE, SIDE));
    wp_job_set(simulate, "noise", "gaussian:sigma=2");
    if (!run_step(demo, simulate))
        return false;
    wp_shape shape;
    const float *truth = wp_job_array(simulate, "truth", NULL), *data = wp_job_array(simulate, "data", &shape);
    wp_job_set_array(deconv, "data", data, &shape);
    if (!run_step(demo, deconv))
        return false;
    const float *estimate = wp_job_array(deconv, "estimate", NULL), *std = wp_job_array(deconv, "std", NULL);
    const float *lower = wp_job_array(deconv, "lower", NULL), *upper = wp_job_array(deconv, "upper", NULL);
    if (!truth || !estimate || !std || !lower || !upper)
        return wp_fail(&demo->error, "the demo's results could not be read back");
    double before = 0, after = 0, covered = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        before += pow(data[i] - truth[i], 2) / (SIDE * SIDE);
        after += pow(estimate[i] - truth[i], 2) / (SIDE * SIDE);
        covered += (lower[i] <= truth[i] && truth[i] <= upper[i]) * 100.0 / (SIDE * SIDE);
    }
    wp_note(&demo->setup,
            "the error fell from %.1f to %.1f, and the 95%% interval holds the truth at %.1f%% of the pixels",
            sqrt(before), sqrt(after), covered);
    if (!demo->outputs.folder)
        return true;
    wp_note(&demo->setup, "open %s/pictures.png (truth, data, estimate, std) and %s/deconv/report.html",
            demo->outputs.folder, demo->outputs.folder);
    return draw(demo, (const float *[]){truth, data, estimate, std});
}

const wp_task wp_demo_task = {&command, NULL, declare, run};
