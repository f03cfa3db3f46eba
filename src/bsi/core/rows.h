/* Between rows of (id, value) and indexes. */
#ifndef BITKIT_BSI_CORE_ROWS_H
#define BITKIT_BSI_CORE_ROWS_H

#include "bsi/core/index.h"

typedef struct BkBsiRow
{
	uint64 member; /* the id, as bk_number_to_member() gives it */
	int64 value;
} BkBsiRow;

/*
 * The rows may come in any order, and are left in another. `op` joins the values of a repeated id,
 * and is BK_BSI_PLUS, BK_BSI_LEAST or BK_BSI_GREATEST.
 */
extern BkBsi bk_bsi_from_rows(BkBsiOp op, BkBsiRow *rows, uint32 count, BkWidth width);

/* Lists a block whose values fit bigint, in order. It has at most BK_CHUNK_SPAN rows. */
extern uint32 bk_bsi_block_rows(const BkBsi *bsi, uint32 index, BkBsiRow *rows);

#endif
