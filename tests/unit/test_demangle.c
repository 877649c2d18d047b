#include "symbols/demangle.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void assert_demangled(const char *symbol_name, const char *expected)
{
    g_autofree char *name = demangle(symbol_name);
    assert_string_equal(name, expected);
}

static void cpp_names_keep_their_scope_and_lose_their_signature(void **state)
{
    (void)state;
    assert_demangled("_ZNK2ns5Class6methodEi", "ns::Class::method");
    assert_demangled("_ZN2ns3maxIiEET_S1_S1_", "ns::max<int>");
    assert_demangled("_ZN2ns4textB5cxx11Ei", "ns::text");
    assert_demangled("_ZN2ns5ClassD2Ev", "ns::Class::~Class");
    assert_demangled("_ZThn8_N2ns5Class6methodEi", "non-virtual thunk to ns::Class::method");
    assert_demangled("_ZZNK2ns5Class6methodEiENKUlvE_clEv",
                     "ns::Class::method::{lambda()#1}::operator()");
}

static void rust_names_lose_their_hashes(void **state)
{
    (void)state;
    assert_demangled("_ZN4shop4cart5total17h0123456789abcdefE", "shop::cart::total");
    assert_demangled("_ZN4shop4cart5total17h0123456789abcdefE.llvm.42", "shop::cart::total");
    assert_demangled("_RNvNtCs1234_4shop4cart5total", "shop::cart::total");
}

static void clones_take_the_name_of_their_original(void **state)
{
    (void)state;
    assert_demangled("parse.cold", "parse");
    assert_demangled("parse.part.0.constprop.12.isra.0.cold", "parse");
    assert_demangled("_ZN2ns5parseEv.lto_priv.0", "ns::parse");
    assert_demangled("memcpy@@GLIBC_2.14", "memcpy");
}

static void other_names_with_dots_stay_whole(void **state)
{
    (void)state;
    assert_demangled("main._omp_fn.1", "main._omp_fn.1");
    assert_demangled("main._omp_fn.1.cold", "main._omp_fn.1");
    assert_demangled("_ZN2ns3sumEi._omp_fn.0", "ns::sum._omp_fn.0");
    assert_demangled("runtime.main", "runtime.main");
    assert_demangled(".cold", ".cold");
}

static void malformed_names_stay_as_they_are(void **state)
{
    (void)state;
    const char *names[] = {"", "_Z", "_R", "_ZN3abc", "_Z999a", "_RNvB_3abc", "_Reset"};
    for (size_t index = 0; index < G_N_ELEMENTS(names); index++)
        assert_demangled(names[index], names[index]);
}

/* f<P<T, T>>, where T is such a pair again, `depth` times. Each second T is a back reference. */
static char *doubling_name(const char *type_prefix, int depth)
{
    GString *name = g_string_new("_Z1fI");
    g_string_append_printf(name, "%s1PI", type_prefix);
    for (int level = 1; level < depth; level++)
        g_string_append(name, "S0_I");
    g_string_append(name, "iiE");
    for (int level = 1; level < depth; level++)
        g_string_append_printf(name, "S%c_E", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[level]);
    g_string_append(name, "Evv");
    return g_string_free(name, false);
}

static void exponential_cpp_names_stay_mangled(void **state)
{
    (void)state;
    g_autofree char *shallow = doubling_name("", 2);
    assert_demangled(shallow, "f<P<P<int, int>, P<int, int> > >");
    g_autofree char *deep = doubling_name("", 35);
    assert_demangled(deep, deep);
    /* The printer searches all of a pack expansion before it prints any of it. */
    g_autofree char *silent = doubling_name("Dp", 35);
    assert_demangled(silent, silent);
}

static void deeply_nested_names_stay_mangled(void **state)
{
    (void)state;
    for (size_t depth = 4000; depth <= 400000; depth *= 10) {
        g_autofree char *pointers = g_strnfill(depth, 'P');
        g_autofree char *cpp = g_strconcat("_Z1fI", pointers, "iEvv", NULL);
        g_autofree char *rust = g_strconcat("_RINvC1a1f", pointers, "hE", NULL);
        assert_demangled(cpp, cpp);
        assert_demangled(rust, rust);
    }
}

/* a::f::<T> for T a tuple of two such tuples, `depth` times. */
static char *doubling_rust_name(int depth)
{
    const char *digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    g_autofree char *tuples = g_strnfill((size_t)depth, 'T');
    GString *name = g_string_new("_RINvC1a1f");
    size_t first_tuple = name->len - strlen("_R");
    g_string_append_printf(name, "%shhE", tuples);
    for (int level = depth - 1; level > 0; level--)
        g_string_append_printf(name, "B%c_E", digits[first_tuple + (size_t)level - 1]);
    g_string_append_c(name, 'E');
    return g_string_free(name, false);
}

static void exponential_rust_names_stay_mangled(void **state)
{
    (void)state;
    g_autofree char *shallow = doubling_rust_name(2);
    assert_demangled(shallow, "a::f::<((u8, u8), (u8, u8))>");
    g_autofree char *deep = doubling_rust_name(50);
    assert_demangled(deep, deep);
    /* Some 10^16 lifetimes, in the path of the crate that is not printed. */
    const char *binder = "_RNvC1a1fINvC1a1gFGzzzzzzzzz_EuE";
    assert_demangled(binder, binder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpp_names_keep_their_scope_and_lose_their_signature),
        cmocka_unit_test(rust_names_lose_their_hashes),
        cmocka_unit_test(clones_take_the_name_of_their_original),
        cmocka_unit_test(other_names_with_dots_stay_whole),
        cmocka_unit_test(malformed_names_stay_as_they_are),
        cmocka_unit_test(exponential_cpp_names_stay_mangled),
        cmocka_unit_test(deeply_nested_names_stay_mangled),
        cmocka_unit_test(exponential_rust_names_stay_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
