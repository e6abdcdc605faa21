#include "io/netcdf.h"

#include <hdf5.h>
#include <hdf5_hl.h>

#include "base/scope.h"
#include "io/library_lock.h"

/* NetCDF numbers a group's members in the order of their making. Without times, equal results are equal files. */
static hid_t new_properties(hid_t kind) {
    hid_t properties = H5Pcreate(kind);
    if (kind != H5P_DATASET_CREATE)
        H5Pset_link_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_attr_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_obj_track_times(properties, 0);
    return properties;
}

/* The open data set, or a negative number. */
static hid_t write_set(hid_t group, const char *name, hid_t type, int rank, const hsize_t *lengths,
                       const void *values) {
    hid_t space = H5Screate_simple(rank, lengths, NULL), properties = new_properties(H5P_DATASET_CREATE);
    hid_t set = H5Dcreate2(group, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    H5Pclose(properties);
    H5Sclose(space);
    if (H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0)
        return set;
    H5Dclose(set);
    return -1;
}

static bool write_variable(hid_t place, const wp_netcdf_group *group, const hid_t *scales,
                           const wp_netcdf_variable *variable) {
    hsize_t lengths[WP_NETCDF_MAX_DIMENSIONS];
    hid_t own_scales[WP_NETCDF_MAX_DIMENSIONS];
    int rank = 0;
    for (int d = 0; d < WP_NETCDF_MAX_DIMENSIONS; d++)
        if (variable->dimensions >> d & 1) {
            lengths[rank] = group->dimensions[d].length;
            own_scales[rank++] = scales[d];
        }
    hid_t set = write_set(place, variable->name, H5T_NATIVE_FLOAT, rank, lengths, variable->values);
    bool done = set >= 0;
    for (int axis = 0; done && axis < rank; axis++)
        done = H5DSattach_scale(set, own_scales[axis], axis) >= 0;
    return H5Dclose(set) >= 0 && done;
}

static bool fill_group(hid_t place, const wp_netcdf_group *group) {
    hid_t scales[WP_NETCDF_MAX_DIMENSIONS] = {0};
    bool done = true;
    for (int d = 0; done && d < WP_NETCDF_MAX_DIMENSIONS; d++) {
        const wp_netcdf_dimension *dimension = &group->dimensions[d];
        if (dimension->length == 0)
            continue;
        scales[d] = write_set(place, dimension->name, H5T_NATIVE_INT64, 1, &(hsize_t){dimension->length},
                              dimension->coordinates);
        done = scales[d] >= 0 && H5DSset_scale(scales[d], dimension->name) >= 0;
    }
    for (size_t i = 0; done && i < group->variable_count; i++)
        done = write_variable(place, group, scales, &group->variables[i]);
    for (size_t i = 0; done && i < WP_COUNT(group->attributes) && group->attributes[i].name; i++)
        done = H5LTset_attribute_string(place, ".", group->attributes[i].name, group->attributes[i].text) >= 0;
    for (int d = 0; d < WP_NETCDF_MAX_DIMENSIONS; d++)
        if (scales[d] > 0)
            done &= H5Dclose(scales[d]) >= 0;
    return done;
}

bool wp_netcdf_write(wp_error *error, const char *path, const char *title, bool first, const wp_netcdf_group *group) {
    wp_library_lock();
    hid_t of_file = new_properties(H5P_FILE_CREATE), of_group = new_properties(H5P_GROUP_CREATE);
    /* The file is a private draft, and some network file systems have no locks. */
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    hid_t file = first ? H5Fcreate(path, H5F_ACC_TRUNC, of_file, access) : H5Fopen(path, H5F_ACC_RDWR, access);
    hid_t place = H5Gcreate2(file, group->name, H5P_DEFAULT, of_group, H5P_DEFAULT);
    bool done = place >= 0 && fill_group(place, group);
    H5Gclose(place);
    done &= H5Fclose(file) >= 0;
    H5Pclose(access), H5Pclose(of_group), H5Pclose(of_file);
    wp_library_unlock();
    return done || wp_fail(error, "%s: cannot be written; check the folder and its free space", title);
}
