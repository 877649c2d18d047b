#include "symbols/unwind/linkage.h"

#include "symbols/plt.h"

struct linkage {
    struct symbol_table *no_symbols;
    struct plt *plt;
    GHashTable *exports; /* addresses by name */
};

static void read_exports(const struct elf_file *file, GHashTable *exports)
{
    struct elf_section section = elf_file_section(file, ".dynsym");
    Elf_Data *data = cursor_left(&section.contents) ? elf_getdata(section.handle, NULL) : NULL;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
        char *name = elf_strptr(file->elf, section.header.sh_link, symbol.st_name);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            g_hash_table_insert(exports, name, GSIZE_TO_POINTER(symbol.st_value));
    }
}

struct linkage *linkage_create(const struct elf_file *file)
{
    struct linkage *linkage = g_new(struct linkage, 1);
    linkage->no_symbols = symbol_table_create(NULL, 0, FUNCTION_SYMBOLS);
    linkage->plt = plt_create(file, linkage->no_symbols);
    linkage->exports = g_hash_table_new(g_str_hash, g_str_equal);
    read_exports(file, linkage->exports);
    return linkage;
}

void linkage_destroy(struct linkage *linkage)
{
    g_hash_table_unref(linkage->exports);
    plt_destroy(linkage->plt);
    symbol_table_destroy(linkage->no_symbols);
    g_free(linkage);
}

const char *linkage_import(struct linkage *linkage, uint64_t return_address)
{
    return plt_callee(linkage->plt, return_address);
}

uint64_t linkage_export(const struct linkage *linkage, const char *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(linkage->exports, name));
}
