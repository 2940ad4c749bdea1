/* As much of cmocka as the kernels' tests use. It runs only those of NEON, and the first failure
 * or skip ends the program. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*test_func)(void **state);
    void *setup_func, *teardown_func, *initial_state;
};

/* clang-format off */
#define cmocka_unit_test(test) { #test, test, NULL, NULL, NULL }
/* clang-format on */
#define cmocka_run_group_tests(tests, setup, teardown) run_tests(tests, GS_COUNT(tests))

#define fail_msg(...) (void)fprintf(stderr, __VA_ARGS__)
#define print_message(...) (void)printf(__VA_ARGS__)
#define skip() assert(!"skipped")
#define assert_true(condition) assert(condition)
#define assert_false(condition) assert(!(condition))
#define assert_int_equal(a, b) assert((uintmax_t)(a) == (uintmax_t)(b))
#define assert_ptr_not_equal(a, b) assert((a) != (b))
#define assert_memory_equal(a, b, size) assert(memcmp(a, b, size) == 0)

static int run_tests(const struct CMUnitTest *tests, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!strstr(tests[i].name, "neon"))
            continue;
        tests[i].test_func(&(void *){ tests[i].initial_state });
        printf("ok %s\n", tests[i].name);
    }
    return 0;
}
