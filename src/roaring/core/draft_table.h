/* The drafts of a running OR or XOR, found by their keys. */
#ifndef BITKIT_ROARING_CORE_DRAFT_TABLE_H
#define BITKIT_ROARING_CORE_DRAFT_TABLE_H

#include "roaring/core/set.h"

typedef struct BkDraftTable BkDraftTable;

/* The table keeps all that it needs in `memory`. Additions raise 54000 once it is too large. */
extern BkDraftTable *bk_drafts_create(BkSetOp op, MemoryContext memory);

/* For an OR. */
extern void bk_drafts_add_members(BkDraftTable *table, const uint64 *members, Size count);

extern void bk_drafts_add_set(BkDraftTable *table, const BkSet *set);

/* Both borrow from the table until it next changes. The chunk is NULL if it has no members. */
extern BkSet bk_drafts_view(BkDraftTable *table);
extern const BkChunk *bk_drafts_chunk(BkDraftTable *table, uint64 key);

#endif
