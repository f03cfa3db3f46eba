/* Dictionaries give dense numbers to uuid and text keys. This is what rollups need of them. */
#ifndef BITKIT_MAINTAIN_DICTIONARY_DICTIONARY_H
#define BITKIT_MAINTAIN_DICTIONARY_DICTIONARY_H

#include "roaring/core/set.h"

/* Whether a function is one of the overloads of rb_id. */
extern bool bk_is_rb_id(Oid function);

/*
 * Calls `work`, during which rb_id gives NULL for an unknown key instead of numbering it. Returns
 * false if that happened.
 */
extern bool bk_without_numbering(void (*work)(void *), void *argument);

/*
 * Says for which rollup rb_id is called from now on, or for none if that is InvalidOid, and returns
 * the one before. The numbers that it gives are checked when the transaction commits.
 */
extern Oid bk_record_numbers_for(Oid rollup);

/* Makes that check now, for a caller that has used numbers during the commit itself. */
extern void bk_check_recorded_numbers(void);

/*
 * Called after a statement has deleted keys, and when that check finds deleted ones. `ids` holds
 * their numbers, or is NULL for all. `rollup` is the one concerned, or InvalidOid for all.
 */
extern void (*bk_dictionary_deleted_hook)(Oid dictionary, const BkSet *ids, Oid rollup);

#endif
