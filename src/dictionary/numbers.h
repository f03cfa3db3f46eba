/*
 * Finding and assigning the numbers of a dictionary's keys, many at a time. numbers[i] is for key i
 * of the key table, and is 0 if that has none. A NULL key has none.
 */
#ifndef BITKIT_DICTIONARY_NUMBERS_H
#define BITKIT_DICTIONARY_NUMBERS_H

#include "utils/snapshot.h"

#include "dictionary/table.h"
#include "scan/keys/table.h"

/* An old snapshot sees a deleted key's row, and its new one too if that was made permanent. */
static inline int32
bk_older_number(int32 a, int32 b)
{
	return a == 0 || (b != 0 && abs(b) < abs(a)) ? b : a;
}

/* Whether reading every row costs less than so many searches of the index. */
extern bool bk_reading_all_pays(const BkDictionary *dictionary, uint64 searches);

/* The low half of each item is a key's place in its table. The caller frees the items. */
typedef struct BkKeyList
{
	uint64 *items;
	uint32 count;
} BkKeyList;

/* Up to a batch of keys keep their order, and so are numbered as they came. */
extern BkKeyList bk_keys_without_number(const BkDictionary *dictionary, const BkKeyTable *keys,
										const int32 *numbers);

/* As a snapshot sees them. With SnapshotSelf, also those that this transaction has deleted. */
extern void bk_find_numbers(const BkDictionary *dictionary, const BkKeyTable *keys,
							Snapshot snapshot, int32 *numbers);

/* Whether the snapshot has one of the keys under a number that has since been freed. */
extern bool bk_sees_freed_numbers(const BkDictionary *dictionary, const BkKeyTable *keys,
								  Snapshot snapshot, const int32 *numbers);

/*
 * For a transaction that will store the numbers: none of them can be deleted before it ends,
 * or calls bk_end_use(). It
 * waits for no other transaction. Returns how many keys are unknown.
 */
extern uint32 bk_claim_numbers(const BkDictionary *dictionary, const BkKeyTable *keys,
							   int32 *numbers, bool *has_vetoed);

/* The same for one key, without that protection. */
extern int32 bk_claim_number(const BkDictionary *dictionary, Datum key);

/* Numbers the keys that bk_claim_numbers() found unknown. The dictionary is open for writing. */
extern void bk_assign_numbers(const BkDictionary *dictionary, const BkKeyTable *keys,
							  int32 *numbers);

/* False if that cannot fail, short of a fault of the server. */
extern bool bk_assigning_may_fail(const BkDictionary *dictionary, const BkKeyTable *keys,
								  const int32 *numbers);

/* Whether the dictionary's rows may be about to arrive from a dump, or from a subscription's copy.
 */
extern bool bk_dictionary_awaits_rows(Oid dictionary);

#endif
