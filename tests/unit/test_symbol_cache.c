#include "symbols/answers.h"
#include "symbols/cache.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <utime.h>

#include <cmocka.h>

static int make_directory(void **state)
{
    *state = g_dir_make_tmp("weft-cache-XXXXXX", NULL);
    return *state ? 0 : -1;
}

static int remove_directory(void **state)
{
    g_autofree char *directory = *state;
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_remove(path);
    }
    return g_rmdir(directory);
}

static char *entry_path(const char *directory, const char *name)
{
    return g_strdup_printf("%s/%s.weft-cache", directory, name);
}

static void save_text(const char *directory, const char *name, const char *text)
{
    g_autoptr(GBytes) contents = g_bytes_new(text, strlen(text) + 1);
    cache_save(directory, name, contents);
}

static bool holds(const char *directory, const char *name, const char *text)
{
    g_autoptr(GBytes) contents = cache_load(directory, name);
    return contents && g_bytes_get_size(contents) == strlen(text) + 1 &&
           strcmp(g_bytes_get_data(contents, NULL), text) == 0;
}

static void replacing_an_entry_leaves_its_readers_alone(void **state)
{
    save_text(*state, "entry", "first");
    g_autoptr(GBytes) loaded = cache_load(*state, "entry");
    save_text(*state, "entry", "second");
    assert_string_equal(g_bytes_get_data(loaded, NULL), "first");
    assert_true(holds(*state, "entry", "second"));
}

static void replace_file(const char *path, const char *bytes, size_t size)
{
    assert_int_equal(g_remove(path), 0);
    assert_true(
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void any_damage_makes_a_miss(void **state)
{
    save_text(*state, "entry", "some contents");
    g_autofree char *path = entry_path(*state, "entry");
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    for (size_t index = 0; index < size; index++) {
        replace_file(path, bytes, index);
        assert_null(cache_load(*state, "entry"));
        bytes[index] ^= 1;
        replace_file(path, bytes, size);
        assert_null(cache_load(*state, "entry"));
        bytes[index] ^= 1;
    }
    replace_file(path, bytes, size);
    assert_true(holds(*state, "entry", "some contents"));
}

static void an_entry_that_others_can_write_is_not_believed(void **state)
{
    save_text(*state, "entry", "text");
    g_autofree char *path = entry_path(*state, "entry");
    GStatBuf status;
    assert_int_equal(g_stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(g_chmod(path, 0666), 0);
    assert_null(cache_load(*state, "entry"));
}

static void an_impossible_directory_is_an_empty_cache(void **state)
{
    save_text(*state, "file", "text");
    g_autofree char *not_a_directory = entry_path(*state, "file");
    save_text(not_a_directory, "entry", "text");
    assert_null(cache_load(not_a_directory, "entry"));
}

/* Without blocks, so it costs no space. */
static void make_large_file(const char *path, uint64_t size, time_t last_use)
{
    assert_true(g_file_set_contents(path, "", 0, NULL));
    assert_int_equal(truncate(path, (off_t)size), 0);
    assert_int_equal(utime(path, &(struct utimbuf){last_use, last_use}), 0);
}

static void the_least_recently_used_entry_makes_room(void **state)
{
    g_autofree char *oldest = entry_path(*state, "oldest");
    g_autofree char *newer = entry_path(*state, "newer");
    g_autofree char *foreign = g_build_filename(*state, "notes.txt", NULL);
    make_large_file(foreign, CACHE_CAPACITY_BYTES, 1000);
    make_large_file(oldest, CACHE_CAPACITY_BYTES / 2, 2000);
    make_large_file(newer, CACHE_CAPACITY_BYTES / 2, 3000);
    save_text(*state, "entry", "text");
    assert_true(holds(*state, "entry", "text"));
    assert_false(g_file_test(oldest, G_FILE_TEST_EXISTS));
    assert_true(g_file_test(newer, G_FILE_TEST_EXISTS));
    assert_true(g_file_test(foreign, G_FILE_TEST_EXISTS));
}

static void answers_come_back_under_their_key_alone(void **state)
{
    struct answers answers;
    answers_init(&answers);
    struct code_map *map = code_map_create(0x1000, 0x40);
    uint32_t file = string_table_add(&answers.strings, "/src/a.c");
    struct code_scope scope = {{string_table_add(&answers.strings, "parse"), file, 7}, NO_SCOPE};
    g_array_append_val(map->scopes, scope);
    code_map_add_span(map, 0x1000, 0x1020, 0);
    code_map_add_line(map, 0x1010, file, 9);
    answers_add(&answers, map);
    answers_save(&answers, *state, "key");
    answers_deinit(&answers);

    answers_init(&answers);
    answers_load(&answers, *state, "other-key");
    assert_null(answers_find(&answers, 0x1000, 0x40));
    answers_load(&answers, *state, "key");
    const struct code_map *loaded = answers_find(&answers, 0x1000, 0x40);
    assert_non_null(loaded);
    uint32_t name = code_map_scope_at(loaded, 0x101f)->function.name;
    assert_string_equal(string_table_get(&answers.strings, name), "parse");
    assert_null(code_map_scope_at(loaded, 0x1020));
    size_t line = code_map_line_at(loaded, 0x1010);
    assert_int_equal(g_array_index(loaded->lines, struct code_line, line).line, 9);
    answers_deinit(&answers);
}

#define TEST_IN_DIRECTORY(test)                                                                    \
    cmocka_unit_test_setup_teardown(test, make_directory, remove_directory)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_DIRECTORY(replacing_an_entry_leaves_its_readers_alone),
        TEST_IN_DIRECTORY(any_damage_makes_a_miss),
        TEST_IN_DIRECTORY(an_entry_that_others_can_write_is_not_believed),
        TEST_IN_DIRECTORY(an_impossible_directory_is_an_empty_cache),
        TEST_IN_DIRECTORY(the_least_recently_used_entry_makes_room),
        TEST_IN_DIRECTORY(answers_come_back_under_their_key_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
