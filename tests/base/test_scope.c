#include "base/scope.h"
#include "base/shape.h"
#include "support/check.h"

static void double_it(void *number) {
    *(int *)number *= 2;
}

static void add_one(void *number) {
    *(int *)number += 1;
}

TEST(releases_last_first) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    int number = 1;
    assert_true(wp_defer(&scope, double_it, &number) && wp_defer(&scope, add_one, &number));
    wp_scope_close(&scope);
    assert_int_equal(number, 4);
}

TEST(memory_is_zeroed_and_aligned) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    for (size_t count = 1; count < 5000000; count *= 7) {
        float *values = WP_NEW(&scope, float, count);
        require(values);
        assert_true((uintptr_t)values % 64 == 0 && values[0] == 0 && values[count - 1] == 0);
    }
    wp_scope_close(&scope);
}

TEST(overflowing_sizes_fail) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    wp_shape vast = {3, {1UL << 31, 1UL << 31, 1UL << 31}};
    assert_null(WP_NEW(&scope, float, wp_shape_size(&vast)));
    assert_int_equal(error.status, WP_FAILED);
}

TEST(the_first_error_is_kept_on_one_line) {
    wp_error error = {0};
    wp_refuse(&error, "no file %s", "a\nb");
    wp_fail(&error, "later");
    assert_int_equal(error.status, WP_BAD_INPUT);
    assert_string_equal(error.message, "no file a b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(releases_last_first),
        cmocka_unit_test(memory_is_zeroed_and_aligned),
        cmocka_unit_test(overflowing_sizes_fail),
        cmocka_unit_test(the_first_error_is_kept_on_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
