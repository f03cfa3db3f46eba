/* Writing an index, a block at a time and in the order of the keys. */
#ifndef BITKIT_BSI_CORE_WRITER_H
#define BITKIT_BSI_CORE_WRITER_H

#include "lib/stringinfo.h"

#include "bsi/core/slices.h"

typedef struct BkBsiWriter
{
	StringInfoData value; /* the varlena, up to its last block */
	StringInfoData directory;
	BkBsiHeader header;
	BkWidth width;
} BkBsiWriter;

/* `likely_size` only saves growing the buffer. */
extern void bk_bsi_writer_begin(BkBsiWriter *writer, BkWidth width, Size likely_size);

/* The slices may be deeper than their values need. */
extern void bk_bsi_write_block(BkBsiWriter *writer, const BkChunk *ids, const BkBsiSlices *slices);

/* Takes a block of another index as it is, under this key. */
extern void bk_bsi_copy_block(BkBsiWriter *writer, const BkBsi *from, uint32 index, uint64 key);

extern BkBsi bk_bsi_writer_end(BkBsiWriter *writer);

#endif
