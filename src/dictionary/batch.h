/* rb_id and rb_find_id in the batch scan. */
#ifndef BITKIT_DICTIONARY_BATCH_H
#define BITKIT_DICTIONARY_BATCH_H

#include "common/keys.h"
#include "dictionary/numbers.h"

/* What one scan has learnt of a dictionary. */
typedef struct BkKnownKeys BkKnownKeys;

/* Gives the numbers of keys as the SQL function would, with its checks. */
typedef void (*BkNumberSource)(Oid dictionary, BkKeyType key_type, const BkKeyTable *keys,
							   int32 *numbers);

/* `assigns` tells rb_id from rb_find_id. The result lives in the current memory context. */
extern BkKnownKeys *bk_known_keys_create(Oid dictionary, BkKeyType key_type, bool assigns,
										 BkNumberSource source);

/* The `find` of a BkLookup. */
extern void bk_known_keys_find(void *state, BkVector keys, int count, int32 *numbers);

#endif
