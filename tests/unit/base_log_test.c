#include <fcntl.h>
#include <unistd.h>

#include "tickfan/base/log.h"
#include "tickfan/base/slice.h"
#include "unit.h"

static int ends[2];
static int real_stderr;
static char captured[128 * 1024];

static void capture(void)
{
    assert_int_equal(pipe(ends), 0);
    real_stderr = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
}

static const char *take(void)
{
    ssize_t length = read(ends[0], captured, sizeof captured - 1);
    captured[MAX(length, 0)] = '\0';
    return captured;
}

static void release(void)
{
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    close(ends[0]);
    close(ends[1]);
}

TEST(a_long_line_is_cut_and_still_ends)
{
    capture();
    log_warn("%05000d", 0);
    take();
    release();
    assert_in_range(strlen(captured), 560, 660);
    assert_ptr_equal(strchr(captured, '\n'), captured + strlen(captured) - 1);
}

TEST(outside_text_cannot_forge_a_line)
{
    capture();
    log_warn("key \"%s\"", "a\nb\x1b[2J");
    log_configure(LOG_LEVEL_INFO, LOG_FORMAT_JSON);
    log_warn("key \"%s\"", "a\nb");
    log_debug("unseen");
    log_configure(LOG_LEVEL_INFO, LOG_FORMAT_TEXT);
    take();
    release();
    assert_non_null(strstr(captured, "Z warn  key \"a\\u000ab\\u001b[2J\"\n{\"time\":"));
    assert_non_null(
        strstr(captured, "\"level\":\"warn\",\"message\":\"key \\\"a\\u000ab\\\"\"}\n"));
    assert_null(strstr(captured, "unseen"));
}

TEST(a_repeating_complaint_is_cut_short_and_counted)
{
    struct log_limit limit = {0};
    capture();
    for (int i = 1; i <= 100; i++)
        log_limited(&limit, LOG_LEVEL_WARN, "bad %d", i);
    limit.window_end_ms = 0;
    log_limited(&limit, LOG_LEVEL_WARN, "again");
    take();
    release();
    assert_non_null(strstr(captured, "bad 5\n"));
    assert_null(strstr(captured, "bad 6\n"));
    assert_non_null(strstr(captured, "again (and 95 more like it)\n"));
}

TEST(a_full_pipe_loses_lines_and_says_so)
{
    capture();
    for (int i = 0; i < 2000; i++)
        log_info("%200d", i);
    take();
    log_info("later");
    take();
    release();
    assert_non_null(strstr(captured, "log lines were lost"));
    assert_non_null(strstr(captured, "later\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_line_is_cut_and_still_ends),
        cmocka_unit_test(outside_text_cannot_forge_a_line),
        cmocka_unit_test(a_repeating_complaint_is_cut_short_and_counted),
        cmocka_unit_test(a_full_pipe_loses_lines_and_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
