/* The bitmap formats of other systems. docs/reference/bitmap-formats.md gives their layouts. */
#ifndef BITKIT_INTERCHANGE_FORMATS_H
#define BITKIT_INTERCHANGE_FORMATS_H

#include "interchange/import.h"
#include "interchange/export.h"

typedef struct BkBitmapFormat
{
	const char *name;
	void (*read)(BkImport *in);
	void (*write)(StringInfo out, const BkSet *set, BkWidth width); /* NULL if import only */
} BkBitmapFormat;

/* The portable format comes first, and an entry without a name ends the list. */
extern const BkBitmapFormat bk_bitmap_formats[];

#define BK_PORTABLE_FORMAT (&bk_bitmap_formats[0])

/* Ignores case. Raises 22023, with the list, for an unknown name. */
extern const BkBitmapFormat *bk_bitmap_format_named(const char *name);

/* Reads the whole input, and says whether it is exactly one valid value. */
extern bool bk_bitmap_format_read(const BkBitmapFormat *format, BkImport *in);

/* clickhouse.c */
extern void bk_read_clickhouse(BkImport *in);
extern void bk_write_clickhouse(StringInfo out, const BkSet *set, BkWidth width);

/* doris.c */
extern void bk_read_doris(BkImport *in);
extern void bk_read_starrocks(BkImport *in);
extern void bk_write_doris(StringInfo out, const BkSet *set, BkWidth width);

/* libraries.c */
extern void bk_read_portable(BkImport *in);
extern void bk_read_portable64(BkImport *in);
extern void bk_read_java64(BkImport *in);
extern void bk_write_java64(StringInfo out, const BkSet *set, BkWidth width);
extern void bk_read_croaring(BkImport *in);
extern void bk_read_croaring32(BkImport *in, uint32 high);

/* deletion_vector.c */
extern void bk_read_delta(BkImport *in);
extern void bk_read_iceberg(BkImport *in);
extern void bk_write_deletion_vector(StringInfo out, const BkSet *set, BkWidth width);

#endif
