/* HDF5, matio (which calls it) and CFITSIO keep global state. Every call to them in this process goes between these
 * two, which also keep HDF5 from printing. The lock is not recursive. */
#pragma once

void wp_library_lock(void);
void wp_library_unlock(void);
