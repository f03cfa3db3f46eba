/* The bitmap formats of other systems. docs/interchange.md gives each one's layout. */
#ifndef BITKIT_INTERCHANGE_FORMATS_H
#define BITKIT_INTERCHANGE_FORMATS_H

#include "interchange/input.h"
#include "interchange/output.h"

typedef struct BkFormat
{
	const char *name;
	void (*read)(BkInput *in);
	void (*write)(StringInfo out, const BkSet *set, BkWidth width); /* NULL if import only */
} BkFormat;

/* The portable format comes first, and an entry without a name ends the list. */
extern const BkFormat bk_formats[];

#define BK_PORTABLE_FORMAT (&bk_formats[0])

/* Ignores case. Raises 22023, with the list, for an unknown name. */
extern const BkFormat *bk_format_named(const char *name);

/* Reads the whole input, and says whether it is exactly one valid value. */
extern bool bk_format_read(const BkFormat *format, BkInput *in);

/* clickhouse.c */
extern void bk_read_clickhouse(BkInput *in);
extern void bk_write_clickhouse(StringInfo out, const BkSet *set, BkWidth width);

/* doris.c */
extern void bk_read_doris(BkInput *in);
extern void bk_read_starrocks(BkInput *in);
extern void bk_write_doris(StringInfo out, const BkSet *set, BkWidth width);

/* libraries.c */
extern void bk_read_portable(BkInput *in);
extern void bk_read_portable64(BkInput *in);
extern void bk_read_java64(BkInput *in);
extern void bk_write_java64(StringInfo out, const BkSet *set, BkWidth width);
extern void bk_read_croaring(BkInput *in);
extern void bk_read_croaring32(BkInput *in, uint32 high);

/* deletion_vector.c */
extern void bk_read_delta(BkInput *in);
extern void bk_read_iceberg(BkInput *in);
extern void bk_write_deletion_vector(StringInfo out, const BkSet *set, BkWidth width);

#endif
