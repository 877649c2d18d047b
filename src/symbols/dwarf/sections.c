#include "symbols/dwarf/sections.h"

#include "symbols/cache.h"
#include "symbols/cursor_extras.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

/* ELFCOMPRESS_ZSTD, which elf.h has only since glibc 2.37. */
#define COMPRESSION_ZSTD 2
/* Offsets in 32-bit DWARF end here. A larger size is damage. */
#define MAXIMUM_SECTION_BYTES UINT32_MAX
/* Inflating or indexing this much takes a millisecond or two: as long as using the cache does. */
#define SLOW_SECTION_BYTES (256 << 10)
/* Inflating this much takes a tenth of a second or more. */
#define ANNOUNCED_SECTION_BYTES (32 << 20)

#define SECTION_NAME_BYTES sizeof ".debug_str_offsets.dwo"
#define NAMES_INDEX 1
#define FIRST_DEBUG_INDEX 2

static const char *const section_names[DEBUG_SECTION_COUNT] = {
    [DEBUG_INFO] = "debug_info",
    [DEBUG_ABBREV] = "debug_abbrev",
    [DEBUG_ADDR] = "debug_addr",
    [DEBUG_ARANGES] = "debug_aranges",
    [DEBUG_CU_INDEX] = "debug_cu_index",
    [DEBUG_LINE] = "debug_line",
    [DEBUG_LINE_STR] = "debug_line_str",
    [DEBUG_LOC] = "debug_loc",
    [DEBUG_LOCLISTS] = "debug_loclists",
    [DEBUG_RANGES] = "debug_ranges",
    [DEBUG_RNGLISTS] = "debug_rnglists",
    [DEBUG_STR] = "debug_str",
    [DEBUG_STR_OFFSETS] = "debug_str_offsets",
};

/* libdw reads only ELF files. This one has nothing but headers, so that no bytes are copied. */
struct container {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_DEBUG_INDEX + DEBUG_SECTION_COUNT];
    char names[1 + DEBUG_SECTION_COUNT][SECTION_NAME_BYTES]; /* the first is empty */
};

struct stored_section {
    struct cursor bytes;
    bool is_compressed;
    uint32_t compression;
    uint64_t size; /* once inflated */
};

/* Accepts .debug_NAME, the older compressed .zdebug_NAME, and either with ".dwo". */
static bool has_name(const struct elf_section *section, const char *wanted)
{
    const char *name = section->name;
    if (name[0] != '.')
        return false;
    name += name[1] == 'z' ? 2 : 1;
    return g_str_has_prefix(name, wanted) &&
           (name[strlen(wanted)] == '\0' || strcmp(name + strlen(wanted), ".dwo") == 0);
}

static struct stored_section describe(const struct elf_file *file,
                                      const struct elf_section *section)
{
    struct stored_section stored = {section->contents, .size = cursor_left(&section->contents)};
    GElf_Chdr header;
    if ((section->header.sh_flags & SHF_COMPRESSED) && gelf_getchdr(section->handle, &header)) {
        cursor_bytes(&stored.bytes, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
        stored.is_compressed = true;
        stored.compression = header.ch_type;
        stored.size = header.ch_size;
    } else if (section->name[1] == 'z') {
        cursor_bytes(&stored.bytes, strlen("ZLIB"));
        stored.is_compressed = true;
        stored.compression = ELFCOMPRESS_ZLIB;
        stored.size = __builtin_bswap64(cursor_number(&stored.bytes, sizeof stored.size));
    }
    return stored;
}

/* The last of that name: in a .dwo, sections with one type each precede the one with the code. */
static struct stored_section find_section(const struct elf_file *file, enum debug_section kind)
{
    struct stored_section found = {0};
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        if (has_name(&section, section_names[kind]) && cursor_left(&section.contents) > 0)
            found = describe(file, &section);
    }
    return found;
}

bool has_debug_sections(const struct elf_file *file)
{
    return find_section(file, DEBUG_INFO).size > 0;
}

bool debug_sections_are_slow(const struct elf_file *file)
{
    return find_section(file, DEBUG_INFO).size >= SLOW_SECTION_BYTES;
}

static GBytes *inflate_section(const struct stored_section *stored)
{
    g_autofree uint8_t *buffer =
        stored->size <= MAXIMUM_SECTION_BYTES ? g_try_malloc(stored->size) : NULL;
    if (!buffer)
        return NULL;
    const uint8_t *input = stored->bytes.position;
    size_t input_size = cursor_left(&stored->bytes);
    uLongf size = stored->size;
    if (stored->compression == COMPRESSION_ZSTD)
        size = ZSTD_decompress(buffer, size, input, input_size);
    else if (stored->compression != ELFCOMPRESS_ZLIB ||
             uncompress(buffer, &size, input, input_size) != Z_OK)
        return NULL;
    return size == stored->size ? g_bytes_new_take(g_steal_pointer(&buffer), size) : NULL;
}

/* The cached copy serves even the run that makes it: of a mapped file only the part that is read
 * takes up memory. */
static GBytes *inflate_through_cache(const struct stored_section *stored,
                                     const struct elf_file *file, enum debug_section kind,
                                     const struct environment *environment, bool *is_mapped)
{
    bool pays = file->build_id && stored->size >= SLOW_SECTION_BYTES;
    const char *directory = pays ? environment->options.cache_directory : NULL;
    g_autofree char *name = g_strdup_printf("%s-%016" PRIx64 ".%s", file->build_id ?: "",
                                            elf_file_stamp(file), section_names[kind]);
    GBytes *cached = cache_load(directory, name);
    if (!cached) {
        if (stored->size >= ANNOUNCED_SECTION_BYTES)
            environment_progress(environment, "unpacking debug information for %s",
                                 environment->module);
        g_autoptr(GBytes) inflated = inflate_section(stored);
        if (!inflated)
            return NULL;
        cache_save(directory, name, inflated);
        cached = cache_load(directory, name);
        if (!cached)
            return g_steal_pointer(&inflated);
    }
    *is_mapped = true;
    return cached;
}

/* libdw trusts that the last string of a section ends inside it. */
static void drop_unterminated_string(struct cursor *strings)
{
    while (cursor_left(strings) > 0 && strings->end[-1] != '\0')
        strings->end--;
}

static void read_section(struct debug_sections *sections, enum debug_section kind,
                         const struct elf_file *file, struct environment *environment)
{
    struct stored_section stored = find_section(file, kind);
    if (!stored.is_compressed) {
        sections->bytes[kind] = stored.bytes;
        return;
    }
    GBytes *inflated =
        inflate_through_cache(&stored, file, kind, environment, &sections->is_mapped[kind]);
    sections->inflated[kind] = inflated;
    if (inflated)
        sections->bytes[kind] =
            cursor_over(g_bytes_get_data(inflated, NULL), g_bytes_get_size(inflated));
    else
        environment_warn(environment,
                         "cannot decompress .%s of %s, so lines and inlined functions may be "
                         "missing; build it again without compressed debug sections",
                         section_names[kind], file->path);
}

void debug_sections_read(struct debug_sections *sections, const struct elf_file *file,
                         struct environment *environment)
{
    for (enum debug_section kind = 0; kind < DEBUG_SECTION_COUNT; kind++) {
        if (kind != DEBUG_LOC && kind != DEBUG_LOCLISTS)
            read_section(sections, kind, file, environment);
    }
    drop_unterminated_string(&sections->bytes[DEBUG_STR]);
    drop_unterminated_string(&sections->bytes[DEBUG_LINE_STR]);
}

void debug_sections_read_locations(struct debug_sections *sections, const struct elf_file *file,
                                   struct environment *environment)
{
    if (sections->has_read_locations)
        return;
    sections->has_read_locations = true;
    read_section(sections, DEBUG_LOC, file, environment);
    read_section(sections, DEBUG_LOCLISTS, file, environment);
}

/* Each section holds a placeholder until libelf has made descriptors for it. */
static struct container *container_create(bool is_split)
{
    struct container *container = g_new0(struct container, 1);
    container->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shoff = offsetof(struct container, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = G_N_ELEMENTS(container->sections),
        .e_shstrndx = NAMES_INDEX,
    };
    container->sections[NAMES_INDEX] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB,
        .sh_offset = offsetof(struct container, names),
        .sh_size = sizeof container->names,
    };
    for (size_t kind = 0; kind < DEBUG_SECTION_COUNT; kind++) {
        g_snprintf(container->names[kind + 1], SECTION_NAME_BYTES, ".%s%s", section_names[kind],
                   is_split ? ".dwo" : "");
        container->sections[FIRST_DEBUG_INDEX + kind] = (Elf64_Shdr){
            .sh_name = (kind + 1) * SECTION_NAME_BYTES,
            .sh_type = SHT_PROGBITS,
            .sh_size = 1,
        };
    }
    return container;
}

static bool point_at(Elf_Data *data, struct cursor bytes)
{
    if (!data)
        return false;
    data->d_buf = (void *)bytes.position;
    data->d_size = cursor_left(&bytes);
    return true;
}

bool debug_sections_open(struct debug_sections *sections, bool is_split)
{
    sections->container = container_create(is_split);
    sections->elf = elf_memory((char *)sections->container, sizeof *sections->container);
    for (size_t kind = 0; kind < DEBUG_SECTION_COUNT; kind++) {
        /* Older versions of libdw ask for the converted data, newer ones for the raw. */
        Elf_Scn *section = elf_getscn(sections->elf, FIRST_DEBUG_INDEX + kind);
        Elf_Data *converted = elf_getdata(section, NULL);
        Elf_Data *raw = elf_rawdata(section, NULL);
        if (!point_at(converted, sections->bytes[kind]) || !point_at(raw, sections->bytes[kind]))
            return false;
    }
    sections->dwarf = dwarf_begin_elf(sections->elf, DWARF_C_READ, NULL);
    return sections->dwarf != NULL;
}

void debug_sections_deinit(struct debug_sections *sections)
{
    dwarf_end(sections->dwarf);
    elf_end(sections->elf);
    g_free(sections->container);
    for (size_t kind = 0; kind < DEBUG_SECTION_COUNT; kind++)
        g_bytes_unref(sections->inflated[kind]);
    *sections = (struct debug_sections){0};
}

void debug_sections_release_pages(const struct debug_sections *sections)
{
    for (size_t kind = 0; kind < DEBUG_SECTION_COUNT; kind++) {
        const struct cursor *bytes = &sections->bytes[kind];
        if (sections->is_mapped[kind])
            madvise((void *)bytes->position, cursor_left(bytes), MADV_DONTNEED);
    }
}
