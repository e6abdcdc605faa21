#include "sample/moves.h"

bool wp_choose_hidden_moves(wp_error *error, wp_ensemble *ensemble) {
    (void)error, (void)ensemble;
    return true;
}
