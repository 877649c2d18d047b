/* Plain names, and whose code a function is. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/names.h"
#include "runtimes/origin.h"

static void a_plain_name_has_only_scopes(void **state G_GNUC_UNUSED)
{
    const char *const cases[][2] = {
        {"main", "main"},
        {"ns::Table<int, std::pair<a, b> >::get(char const*) const", "ns::Table::get"},
        {"std::vector<int> const& pick<int>(int (*)(int))", "pick"},
        {"Matrix::operator()(int, int)", "Matrix::operator()"},
        {"Matrix::operator[](int) &&", "Matrix::operator[]"},
        {"bool operator< <int>(Box<int>, Box<int>)", "operator<"},
        {"Box<int>::operator->() const", "Box::operator->"},
        {"operator new(unsigned long)", "operator new"},
        {"(anonymous namespace)::work(int)", "(anonymous namespace)::work"},
        {"run()::{lambda(int)#1}::operator()(int) const", "run::{lambda#1}::operator()"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop",
         "<alloc::vec::Vec as core::ops::Drop>::drop"},
        {"main.(*Server).handle", "main.(*Server).handle"},
        {"unclosed<(", "unclosed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *plain = name_plain(cases[i][0]);
        assert_string_equal(plain, cases[i][1]);
    }
    assert_string_equal(name_without_scope("<a::B as c::D>::drop"), "drop");
    assert_null(name_without_scope("drop"));
}

static void system_code_is_recognised_inside_a_program(void **state G_GNUC_UNUSED)
{
    assert_int_equal(origin_of_module("libc.so.6"), ORIGIN_SYSTEM);
    assert_int_equal(origin_of_module("libcrypto.so.3"), ORIGIN_USER);
    assert_int_equal(origin_of_module("libgomp.so.1"), ORIGIN_RUNTIME);
    assert_int_equal(origin_of_function("lock", "/opt/gcc/include/c++/14/mutex"), ORIGIN_SYSTEM);
    assert_int_equal(origin_of_function("park", "/rustc/0123/library/std/lib.rs"), ORIGIN_SYSTEM);
    assert_int_equal(origin_of_function("find", "/rust/deps/hashbrown/map.rs"), ORIGIN_SYSTEM);
    assert_int_equal(origin_of_function("hashbrown::map::HashMap::insert", ""), ORIGIN_SYSTEM);
    assert_int_equal(origin_of_function("read", ""), ORIGIN_SYSTEM);
    assert_int_equal(origin_of_function("read", "/src/parser.c"), ORIGIN_USER);
    assert_int_equal(origin_of_function("reader", ""), ORIGIN_USER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_name_has_only_scopes),
        cmocka_unit_test(system_code_is_recognised_inside_a_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
