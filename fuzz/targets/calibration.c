/* SIM's calibration.json. Whatever is accepted is within the tables that hold it. */
#include "instrument/microscope/illumination/calibration.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    wp_scope scope = wp_scope_open(&(wp_error){0});
    const wp_calibration *c = wp_calibration_read(&scope, fuzz_file(&scope, bytes, size));
    fuzz_check_outcome(scope.error, c != NULL);
    promise(!c || (c->acquisition.frames <= WP_MAX_FRAMES && c->light.wave_count <= WP_MAX_WAVES));
    for (size_t wave = 0; c && wave < c->light.wave_count; wave++) {
        promise(c->light.orientation[wave] < c->acquisition.orientations);
        for (size_t frame = 0; frame < c->acquisition.frames; frame++)
            promise(isfinite(cabs(c->light.contrast[frame][wave])));
    }
    wp_scope_close(&scope);
    return 0;
}
