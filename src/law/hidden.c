/* Laws with hidden labels. */
#include "law/law.h"

const wp_law wp_hidden_laws[] = {{0}};
