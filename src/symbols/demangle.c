#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* The parsers recurse at most once per character, so this bounds their stack to some 100 KB. */
#define MAXIMUM_MANGLED_BYTES 4096
/* Nearly every component prints a character or more, so a larger tree would be too long anyway. */
#define MAXIMUM_COMPONENTS MAXIMUM_DEMANGLED_BYTES
/* The printer takes 16 bytes of stack for each pair of a template and a reference to a template
 * parameter: 1 MB at this bound. */
#define MAXIMUM_TEMPLATE_REFERENCE_PAIRS 65536
/* A Rust binder, "for<'a, 'b>", counts its lifetimes in base 62. Real ones need one digit. */
#define MAXIMUM_BINDER_DIGITS 2

#define DIGITS "0123456789"
#define BASE_62_DIGITS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* What GCC and LLVM append to a copy or a part of a function, with or without a number. An OpenMP
 * body ("_omp_fn") is missing on purpose: it runs on other threads, as a function of its own. */
static const char *const clone_suffixes[] = {
    "cold", "constprop", "isra",   "part",        "lto_priv", "localalias",
    "llvm", "clone",     "__uniq", "specialized", "__part",   NULL,
};

struct output {
    GString *text;
    jmp_buf overflow; /* the demanglers have no other way to be stopped */
};

struct tree_size {
    size_t components;
    size_t templates;
    size_t parameter_references;
};

bool is_mangled(const char *symbol_name)
{
    return g_str_has_prefix(symbol_name, "_Z") || g_str_has_prefix(symbol_name, "_R");
}

static bool drop_clone_suffix(char *name)
{
    char *dot = strrchr(name, '.');
    if (!dot)
        return false;
    const char *end = dot + strlen(dot);
    if (dot + 1 + strspn(dot + 1, DIGITS) == end) {
        end = dot;
        dot = memrchr(name, '.', (size_t)(dot - name));
    }
    if (!dot || dot == name)
        return false;
    g_autofree char *word = g_strndup(dot + 1, (size_t)(end - dot - 1));
    if (!g_strv_contains(clone_suffixes, word))
        return false;
    *dot = '\0';
    return true;
}

char *without_clone_suffixes(const char *symbol_name)
{
    char *name = g_strndup(symbol_name, strcspn(symbol_name, "@"));
    while (drop_clone_suffix(name))
        continue;
    return name;
}

static void append_output(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    if (output->text->len + size > MAXIMUM_DEMANGLED_BYTES)
        longjmp(output->overflow, 1);
    g_string_append_len(output->text, piece, (gssize)size);
}

static bool is_method_qualifier(const struct demangle_component *component)
{
    return component->type == DEMANGLE_COMPONENT_CONST_THIS ||
           component->type == DEMANGLE_COMPONENT_VOLATILE_THIS ||
           component->type == DEMANGLE_COMPONENT_REFERENCE_THIS ||
           component->type == DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS;
}

/* Only the outermost function is parsed without its signature. This removes those of the others,
 * such as the function around a lambda, and ABI tags. */
static void drop_decoration(struct demangle_component *component)
{
    while (component->type == DEMANGLE_COMPONENT_TYPED_NAME ||
           component->type == DEMANGLE_COMPONENT_TAGGED_NAME) {
        struct demangle_component *name = component->u.s_binary.left;
        struct demangle_component **qualified =
            name->type == DEMANGLE_COMPONENT_LOCAL_NAME ? &name->u.s_binary.right : &name;
        while (is_method_qualifier(*qualified))
            *qualified = (*qualified)->u.s_binary.left;
        *component = *name;
    }
}

/* Simplifies the tree, and says whether it is small enough to print. A component counts as often
 * as it is referred to, for that is how often the printer visits it, at times without output. */
static bool simplify(struct demangle_component *component, struct tree_size *size)
{
    if (!component)
        return true;
    if (++size->components > MAXIMUM_COMPONENTS)
        return false;
    drop_decoration(component);

    switch (component->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
    case DEMANGLE_COMPONENT_CTOR:
    case DEMANGLE_COMPONENT_DTOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_EXTENDED_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        return true;
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        return simplify(component->u.s_unary_num.sub, size);
    case DEMANGLE_COMPONENT_TEMPLATE:
        size->templates++;
        break;
    case DEMANGLE_COMPONENT_REFERENCE:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE:
        size->parameter_references +=
            component->u.s_binary.left->type == DEMANGLE_COMPONENT_TEMPLATE_PARAM;
        break;
    default:
        break;
    }
    return size->templates * size->parameter_references <= MAXIMUM_TEMPLATE_REFERENCE_PAIRS &&
           simplify(component->u.s_binary.left, size) &&
           simplify(component->u.s_binary.right, size);
}

static bool print_cpp_tree(struct demangle_component *tree, struct output *output)
{
    if (setjmp(output->overflow))
        return false;
    return cplus_demangle_print_callback(DMGL_NO_OPTS, tree, append_output, output);
}

static bool demangle_cpp(const char *name, struct output *output)
{
    void *memory = NULL;
    struct tree_size size = {0};
    struct demangle_component *tree = cplus_demangle_v3_components(name, DMGL_NO_OPTS, &memory);
    g_string_truncate(output->text, 0);
    bool printed = tree && simplify(tree, &size) && print_cpp_tree(tree, output);
    free(memory);
    /* The parser stops before a suffix that tells functions apart, such as "._omp_fn.0". */
    const char *suffix = strstr(name, "._omp_");
    if (suffix)
        g_string_append(output->text, suffix);
    return printed;
}

/* libiberty counts through a binder even in the parts of a name that it does not print. */
static bool has_huge_binder(const char *name)
{
    for (const char *binder = strstr(name, "FG"); binder; binder = strstr(binder + 1, "FG")) {
        size_t digits = strspn(binder + 2, BASE_62_DIGITS);
        if (digits > MAXIMUM_BINDER_DIGITS && binder[2 + digits] == '_')
            return true;
    }
    return false;
}

static bool demangle_rust(const char *name, struct output *output)
{
    if (name[1] == 'R' && has_huge_binder(name))
        return false;
    if (setjmp(output->overflow))
        return false;
    return rust_demangle_callback(name, DMGL_NO_OPTS, append_output, output);
}

char *demangle(const char *symbol_name)
{
    g_autofree char *name = without_clone_suffixes(symbol_name);
    if (!is_mangled(name) || strlen(name) > MAXIMUM_MANGLED_BYTES)
        return g_steal_pointer(&name);

    /* Rust comes first because its legacy names are valid C++ names too. */
    struct output output = {.text = g_string_new(NULL)};
    if (!demangle_rust(name, &output) && !demangle_cpp(name, &output))
        g_string_assign(output.text, name);
    return g_string_free(output.text, false);
}
