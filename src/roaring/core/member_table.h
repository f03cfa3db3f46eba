/* A set laid out for very many probes: the words of each chunk are found by its key alone. */
#ifndef BITKIT_ROARING_CORE_MEMBER_TABLE_H
#define BITKIT_ROARING_CORE_MEMBER_TABLE_H

#include "roaring/core/set.h"

typedef struct BkMemberTable BkMemberTable;

/*
 * Borrows from the set. It prepares only as much as about `probes` probes will repay, and only as
 * far as `max_bytes` allow.
 */
extern BkMemberTable *bk_member_table_create(const BkSet *set, BkWidth width, double probes,
											 Size max_bytes);

/* Sets found[i] to 1 if the signed number numbers[i] is a member, and otherwise to 0. */
extern void bk_member_table_probe(const BkMemberTable *table, const int64 *numbers, int count,
								  uint64 *found);

#endif
