/* The list of commands, and the options that they share. */
#include "run/job.h"

const wp_option wp_common_options[] = {
    {"output", WP_OPTION_TEXT, "DIR", .help = "The folder for the results (-o)."},
    {"format", WP_OPTION_TEXT, "npy|tif|ome|fits|mrc|dv|h5|mat|csv|png",
     .help = "The results' format. If left out, the input's where that can hold float32, and else TIFF."},
    {"overwrite", WP_OPTION_FLAG, .help = "Replace earlier results in the folder."},
    {"seed", WP_OPTION_INTEGER, "N", "0", "The same seed gives the same bits.", 0, 0x1p53, 0},
    {"threads", WP_OPTION_INTEGER, "N", NULL, "All cores if left out.", 1, 1024, 0},
    {"device", WP_OPTION_CHOICE, "cpu|cuda", "cpu",
     .help = "Where to compute. cuda needs an NVIDIA GPU and the optional module."},
    {"quiet", WP_OPTION_FLAG, .help = "Show no progress and no notes."},
    {0},
};

const wp_option wp_data_options[] = {
    {"data", WP_OPTION_ARRAY, "FILE[:PATH]", .help = "The first argument. Several files make a stack.", .repeats = 1},
    {"axes", WP_OPTION_TEXT, "LETTERS",
     .help =
         "What the data's axes are, such as CYX or TZYX, where the file does not say. C and T are solved one by one."},
    {"columns", WP_OPTION_TEXT, "LIST",
     .help = "The columns to take from a table, by name or by number from 1, axis first."},
    {"no-axis", WP_OPTION_FLAG, .help = "A table's first column is data too."},
    {0},
};

bool wp_runner_at(size_t index, wp_runner *runner) {
    static const wp_runner *const others[] = {&wp_compare_runner, &wp_simulate_runner, &wp_psf_runner, &wp_demo_runner};
    for (size_t i = 0; wp_instrument_at(i); i++)
        if (index-- == 0) {
            *runner = (wp_runner){&wp_instrument_at(i)->command, wp_instrument_at(i), wp_declare_solve, wp_solve};
            return true;
        }
    if (index < WP_COUNT(others))
        *runner = *others[index];
    return index < WP_COUNT(others);
}

const wp_command *wp_command_at(size_t index) {
    wp_runner runner;
    return wp_runner_at(index, &runner) ? runner.command : NULL;
}

const wp_option *wp_option_at(const char *command, size_t index) {
    wp_runner runner;
    wp_settings settings = {0};
    for (size_t i = 0; command && wp_runner_at(i, &runner); i++)
        if (strcmp(runner.command->name, command) == 0)
            runner.declare(&settings, runner.instrument);
    return wp_settings_option_at(&settings, index);
}
