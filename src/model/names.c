#include "model/names.h"

#include <stdbool.h>
#include <string.h>

static bool is_word_character(char character)
{
    return g_ascii_isalnum(character) || character == '_' || (unsigned char)character >= 0x80;
}

/* Passes over the brackets that open at `text`, and whatever they hold. */
static const char *skip_brackets(const char *text)
{
    char open = *text;
    char close = open == '<' ? '>' : ')';
    size_t depth = 0;
    for (; *text; text++) {
        if (*text == open)
            depth++;
        else if (*text == close && text[-1] != '-' && --depth == 0)
            return text + 1;
    }
    return text;
}

static const char *skip_qualifiers(const char *text)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++) {
        if (g_str_has_prefix(text, qualifiers[i]))
            text += strlen(qualifiers[i]);
    }
    return text;
}

/* The length of the operator's name at `text`, whose brackets and spaces are not syntax, or 0. */
static size_t operator_length(const char *text)
{
    size_t length = strlen("operator");
    if (strncmp(text, "operator", length) != 0 || is_word_character(text[length]))
        return 0;
    if (g_str_has_prefix(text + length, "()"))
        return length + 2;
    if (text[length] == ' ')
        return length + strcspn(text + length, "(<");
    return length + strspn(text + length, "<>=!+-*/%&|^~,[]");
}

char *name_plain(const char *name)
{
    if (!strpbrk(name, "<("))
        return g_strdup(name);
    GString *plain = g_string_new(NULL);
    size_t open_brackets = 0; /* that are kept, as in "<T as Trait>::f" and "{lambda#1}" */
    bool follows_name = false;
    for (const char *next = name; *next;) {
        size_t length = follows_name ? 0 : operator_length(next);
        if (length) {
            g_string_append_len(plain, next, (gssize)length);
            next += length + g_str_has_prefix(next + length, " <");
            follows_name = true;
        } else if (follows_name && (*next == '<' || *next == '(')) {
            next = skip_qualifiers(skip_brackets(next));
        } else if (*next == ' ' && open_brackets == 0 && strchr(next, '(') && next[1] != '[') {
            g_string_truncate(plain, 0); /* all that was the return type */
            follows_name = false;
            next++;
        } else {
            if (strchr("<([{", *next))
                open_brackets++;
            else if (open_brackets && strchr(">)]}", *next))
                open_brackets--;
            follows_name = is_word_character(*next) || *next == ']';
            g_string_append_c(plain, *next++);
        }
    }
    return g_string_free(plain, false);
}

const char *name_without_scope(const char *plain)
{
    size_t depth = 0;
    for (const char *next = plain; *next; next++) {
        if (strchr("<({", *next))
            depth++;
        else if (depth && strchr(">)}", *next))
            depth--;
        else if (depth == 0 && next[0] == ':' && next[1] == ':' && next[2])
            return next + 2;
    }
    return NULL;
}

const char *name_in_class(const char *plain)
{
    for (const char *rest; (rest = name_without_scope(plain)) && name_without_scope(rest);)
        plain = rest;
    return plain;
}

const char *name_of_file(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}
