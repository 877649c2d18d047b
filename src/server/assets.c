#include "server/assets.h"

#include "viewer/viewer_stamp.h" /* so that this is compiled again when they change */

/* The build puts the folder of these files on the assembler's search path. */
#define EMBED(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" file "\"\n.byte 0\n.popsection");      \
    extern const char(symbol)[]

EMBED(asset_page, "index.html");
EMBED(asset_icon, "icon.svg");
EMBED(asset_style, "main.css");
EMBED(asset_script, "main.js");
EMBED(asset_painter, "painter.js");

bool assets_find(const char *name, struct reply *reply)
{
    static const struct {
        const char *name;
        const char *content_type;
        const char *text;
    } assets[] = {
        {"", "text/html; charset=utf-8", asset_page},
        {"icon.svg", "image/svg+xml", asset_icon},
        {"main.css", "text/css; charset=utf-8", asset_style},
        {"main.js", "text/javascript; charset=utf-8", asset_script},
        {"painter.js", "text/javascript; charset=utf-8", asset_painter},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(assets); i++) {
        if (strcmp(name, assets[i].name) == 0) {
            *reply = (struct reply){assets[i].content_type,
                                    g_bytes_new_static(assets[i].text, strlen(assets[i].text))};
            return true;
        }
    }
    return false;
}
