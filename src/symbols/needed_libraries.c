#include "symbols/needed_libraries.h"

void needed_libraries_init(struct needed_libraries *needed, const struct elf_file *file)
{
    struct cursor loader = elf_file_section(file, ".interp").contents;
    *needed = (struct needed_libraries){cursor_left(&loader) ? cursor_string(&loader) : NULL, NULL,
                                        g_ptr_array_new()};
    struct elf_section section = elf_file_section(file, ".dynamic");
    Elf_Data *data = cursor_left(&section.contents) ? elf_getdata(section.handle, NULL) : NULL;
    GElf_Dyn entry;
    for (int index = 0; data && gelf_getdyn(data, index, &entry); index++) {
        if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH)
            continue;
        char *text = elf_strptr(file->elf, section.header.sh_link, entry.d_un.d_val);
        if (entry.d_tag != DT_NEEDED)
            needed->search_path = text;
        else if (text)
            g_ptr_array_add(needed->names, text);
    }
}

void needed_libraries_deinit(struct needed_libraries *needed)
{
    g_ptr_array_unref(needed->names);
}
