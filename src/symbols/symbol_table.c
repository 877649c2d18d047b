#include "symbols/symbol_table.h"

#include <xxhash.h>

#include "base/pair_map.h"
#include "symbols/demangle.h"

/* glibc's prefix for the hidden alias through which it calls its own functions. */
#define GLIBC_INTERNAL_PREFIX "__GI_"

struct entry {
    uint64_t address;
    uint64_t size;
    const char *name;
    uint32_t source;
    uint8_t info; /* binding and type */
};

struct symbol_table {
    GArray *entries;               /* by address; the best of a function's names comes first */
    struct range_table sized;      /* to indexes of entries */
    struct range_table unsized;    /* likewise; each range ends at the next symbol */
    GHashTable *public_names;      /* by internal name */
    GHashTable *shared_names;      /* of the functions that are private to no source file */
    struct pair_map private_names; /* of the others: a source and a name's hash */
};

static size_t leading_underscores(const char *name)
{
    return is_mangled(name) ? 0 : strspn(name, "_");
}

/* Lower is better known. */
static uint64_t obscurity(const struct entry *entry)
{
    unsigned binding = GELF_ST_BIND(entry->info);
    uint64_t rank = MIN(leading_underscores(entry->name), UINT8_MAX);
    /* An indirect function shares its address with its resolver, which nobody calls by name. */
    rank = rank << 1 | (GELF_ST_TYPE(entry->info) != STT_GNU_IFUNC);
    rank = rank << 1 | (binding == STB_LOCAL);
    rank = rank << 1 | (binding == STB_WEAK);
    return rank << 32 | (uint32_t)strcspn(entry->name, "@");
}

static int compare_entries(const void *left_pointer, const void *right_pointer)
{
    const struct entry *left = left_pointer;
    const struct entry *right = right_pointer;
    if (left->address != right->address)
        return left->address < right->address ? -1 : 1;
    if (left->size != right->size)
        return left->size > right->size ? -1 : 1;
    uint64_t left_rank = obscurity(left);
    uint64_t right_rank = obscurity(right);
    if (left_rank != right_rank)
        return left_rank < right_rank ? -1 : 1;
    return strcmp(left->name, right->name);
}

static bool is_function(const struct elf_file *file, const GElf_Sym *symbol)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    /* Assembly may leave out the type. Without a size as well, a local symbol is only a label. */
    if (type == STT_NOTYPE)
        return (symbol->st_size > 0 || GELF_ST_BIND(symbol->st_info) != STB_LOCAL) &&
               elf_file_is_code(file, symbol->st_value);
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool is_private(const GElf_Sym *symbol)
{
    return GELF_ST_BIND(symbol->st_info) == STB_LOCAL &&
           GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT;
}

static void add_entry(struct symbol_table *table, const struct entry *entry)
{
    g_array_append_vals(table->entries, entry, 1);
    if (entry->source)
        pair_map_set(&table->private_names, entry->source, g_str_hash(entry->name), 1);
    else
        g_hash_table_add(table->shared_names, (char *)entry->name);
}

static bool is_of_kind(const struct elf_file *file, const GElf_Sym *symbol, enum symbol_kind kind)
{
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return false;
    return kind == FUNCTION_SYMBOLS ? is_function(file, symbol)
                                    : GELF_ST_TYPE(symbol->st_info) == STT_OBJECT;
}

static void read_symbols(struct symbol_table *table, const struct elf_file *file,
                         enum symbol_kind kind)
{
    const char *name = elf_file_has_section(file, ".symtab") ? ".symtab" : ".dynsym";
    struct elf_section section = elf_file_section(file, name);
    if (cursor_left(&section.contents) == 0)
        return;
    Elf_Data *data = elf_getdata(section.handle, NULL);
    GElf_Sym symbol;
    uint32_t source = 0;
    for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
        /* Local symbols follow their file's. The linker lists hidden ones under a nameless file. */
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
            const char *path = elf_strptr(file->elf, section.header.sh_link, symbol.st_name);
            source = path && *path ? (uint32_t)index : 0;
        }
        if (!is_of_kind(file, &symbol, kind))
            continue;
        struct entry entry = {
            .address = symbol.st_value,
            .size = symbol.st_size,
            .name = elf_strptr(file->elf, section.header.sh_link, symbol.st_name),
            .source = is_private(&symbol) ? source : 0,
            .info = symbol.st_info,
        };
        if (entry.name && entry.name[0] != '\0')
            add_entry(table, &entry);
    }
}

static void index_entries(struct symbol_table *table)
{
    const struct entry *best = NULL;
    for (size_t index = 0; index < table->entries->len; index++) {
        const struct entry *entry = &g_array_index(table->entries, struct entry, index);
        if (best && entry->address == best->address) {
            /* Only a reserved name gives way. Two ordinary names at one address may well be two
             * functions whose identical code was folded. */
            if (entry->size == best->size && leading_underscores(entry->name) > 0)
                g_hash_table_insert(table->public_names, (char *)entry->name, (char *)best->name);
            if (entry->size == best->size || entry->size == 0)
                continue;
        }
        if (best && best->size == 0)
            range_table_add(&table->unsized, best->address, entry->address,
                            (uint64_t)(best - &g_array_index(table->entries, struct entry, 0)));
        range_table_add(&table->sized, entry->address, entry->address + entry->size, index);
        best = entry;
    }
    range_table_sort(&table->sized);
    range_table_sort(&table->unsized);
}

struct symbol_table *symbol_table_create(const struct elf_file *const *files, size_t file_count,
                                         enum symbol_kind kind)
{
    struct symbol_table *table = g_new0(struct symbol_table, 1);
    table->entries = g_array_new(false, false, sizeof(struct entry));
    table->public_names = g_hash_table_new(g_str_hash, g_str_equal);
    table->shared_names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t index = 0; index < file_count; index++) {
        if (files[index])
            read_symbols(table, files[index], kind);
    }
    /* A last entry gives every other one a successor. */
    struct entry sentinel = {.address = UINT64_MAX, .name = ""};
    g_array_append_val(table->entries, sentinel);
    g_array_sort(table->entries, compare_entries);
    index_entries(table);
    return table;
}

void symbol_table_destroy(struct symbol_table *table)
{
    g_array_unref(table->entries);
    range_table_deinit(&table->sized);
    range_table_deinit(&table->unsized);
    g_hash_table_unref(table->public_names);
    g_hash_table_unref(table->shared_names);
    pair_map_deinit(&table->private_names);
    g_free(table);
}

static struct table_symbol symbol_of(const struct symbol_table *table, const struct range *range)
{
    if (!range)
        return (struct table_symbol){0};
    const struct entry *entry = &g_array_index(table->entries, struct entry, range->value);
    return (struct table_symbol){
        .name = entry->name,
        .source = entry->source,
        .address = range->start,
        .size = range->end - range->start,
        .is_local = GELF_ST_BIND(entry->info) == STB_LOCAL,
    };
}

struct table_symbol symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    return symbol_of(table, range_table_find(&table->sized, address));
}

struct table_symbol symbol_table_find_unsized(const struct symbol_table *table, uint64_t address)
{
    const struct range *range = range_table_find(&table->unsized, address);
    return symbol_of(table, range && range->start == address ? range : NULL);
}

const char *symbol_table_public_name(const struct symbol_table *table, const char *name)
{
    const char *public_name = g_hash_table_lookup(table->public_names, name) ?: name;
    if (g_str_has_prefix(public_name, GLIBC_INTERNAL_PREFIX))
        return public_name + strlen(GLIBC_INTERNAL_PREFIX);
    return public_name;
}

uint32_t symbol_table_identity(const struct symbol_table *table, const struct table_symbol *symbol)
{
    g_autofree char *original = without_clone_suffixes(symbol->name);
    /* The clones of a global function are local symbols too. */
    bool is_shared = !pair_map_get(&table->private_names, symbol->source, g_str_hash(original)) &&
                     g_hash_table_contains(table->shared_names, original);
    const char *name = symbol_table_public_name(table, original);
    return (uint32_t)XXH3_64bits_withSeed(name, strlen(name), is_shared ? 0 : symbol->source) | 1;
}
