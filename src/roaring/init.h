/* What loading the module does for Roaring bitmaps. */
#ifndef BITKIT_ROARING_INIT_H
#define BITKIT_ROARING_INIT_H

#include "roaring/core/width.h"

/* A hint that names the format of bytes that are no bitmap of this width, or NULL. */
typedef const char *(*BkFormatNamer)(const char *data, Size size, BkWidth width);

extern BkFormatNamer bk_name_other_format;

extern void bk_roaring_init(BkFormatNamer name_other_format);

#endif
