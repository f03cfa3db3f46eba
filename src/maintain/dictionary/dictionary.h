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

/* Called after a statement has deleted keys. `ids` holds their numbers, or is NULL for all. */
extern void (*bk_dictionary_deleted_hook)(Oid dictionary, const BkSet *ids);

#endif
