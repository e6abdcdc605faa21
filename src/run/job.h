/* The inside of a job, and the commands that it can run. */
#pragma once

#include "instrument/instrument.h"
#include "run/methods.h"
#include "run/ranks.h"
#include "run/results/outputs.h"

/* What carries out a command. */
typedef struct {
    const wp_command *command;
    const wp_instrument *instrument; /* of a solving command */
    void (*declare)(wp_settings *settings, const wp_instrument *instrument);
    bool (*run)(wp_job *job);
} wp_runner;

struct wp_job {
    wp_error error;
    wp_scope scope;
    wp_runner runner;
    wp_settings settings;
    wp_progress_callback *progress;
    void *progress_user;
    const wp_ranks *ranks; /* NULL for one process */
    bool ran;

    /* While it runs. */
    wp_scope run_scope;
    wp_monitor monitor;
    wp_stream stream;
    wp_setup setup;
    json_t *summary;
    const char *advice; /* set if the run did not converge */
    bool unfinished;
    double resident_at_start;

    wp_outputs outputs;
    const char *summary_text;
};

/* Each gives its items in turn, then NULL or false. */
const wp_instrument *wp_instrument_at(size_t index);
bool wp_runner_at(size_t index, wp_runner *runner);

/* For commands that serve any instrument: the one that the options given point to. Those of the other instruments are
 * refused, and a name that they share takes its meaning from this one. NULL on failure. */
const wp_instrument *wp_choose_instrument(wp_job *job);

extern const wp_runner wp_compare_runner, wp_simulate_runner, wp_psf_runner, wp_demo_runner;
void wp_declare_solve(wp_settings *settings, const wp_instrument *instrument);
bool wp_solve(wp_job *job);

/* Options that every command has, and those of one that reads data. */
extern const wp_option wp_common_options[], wp_data_options[];

static inline bool wp_job_leads(const wp_job *job) {
    return !job->ranks || job->ranks->all.rank == 0;
}

/* Whether no rank has failed. If one has, all get the error of the first that did, and must not meet again. */
bool wp_job_agree(wp_job *job);

/* Takes the results that the folder already holds as the job's own. */
bool wp_job_adopt(wp_job *job);

/* Sets the setup's layout from a source and --axes. Returns the source, or NULL if that is NULL or is refused. */
wp_source *wp_job_take_data(wp_job *job, wp_source *source);

/* The same, for the option "data". */
wp_source *wp_job_open_data(wp_job *job);
