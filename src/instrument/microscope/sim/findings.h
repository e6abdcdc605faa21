/* Telling the user what the estimation found. */
#pragma once

#include "instrument/microscope/illumination/illumination.h"

/* Adds to the summary's geometry and notes. */
void wp_sim_note_findings(wp_setup *setup, const wp_frames *frames, const wp_illumination *light);
