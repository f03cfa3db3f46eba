/* A set of key hashes: PostgreSQL's simplehash, at nine bytes a slot. */
#ifndef BITKIT_BLOOM_HASH_SET_H
#define BITKIT_BLOOM_HASH_SET_H

typedef struct __attribute__((packed)) BkHashSlot
{
	uint64 hash;
	char status;
} BkHashSlot;

#define SH_PREFIX bk_hash_set
#define SH_ELEMENT_TYPE BkHashSlot
#define SH_KEY_TYPE uint64
#define SH_KEY hash
#define SH_HASH_KEY(set, key) ((uint32) (key))
#define SH_EQUAL(set, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

typedef bk_hash_set_hash BkHashSet;

/* Adds hashes that have no alignment. */
extern void bk_hash_set_add_all(BkHashSet *set, const void *hashes, Size count);

/* Writes the members, in no order and with no alignment, and returns the end of them. */
extern void *bk_hash_set_list(BkHashSet *set, void *hashes);

#endif
