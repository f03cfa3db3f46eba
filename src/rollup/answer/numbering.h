/* Between the keys of a dictionary and the sets of their numbers. It only reads the dictionary. */
#ifndef BITKIT_ROLLUP_ANSWER_NUMBERING_H
#define BITKIT_ROLLUP_ANSWER_NUMBERING_H

#include "utils/snapshot.h"

#include "roaring/core/accumulator.h"
#include "scan/read/batch.h"

typedef struct BkNumbering BkNumbering;

/* It lives in the current memory context. */
extern BkNumbering *bk_numbering_create(Oid dictionary, Snapshot snapshot);

extern Oid bk_numbering_dictionary(const BkNumbering *numbering);

/* The number of keys[i] will go into sets[i], which is NULL for a NULL key. */
extern void bk_numbering_add(BkNumbering *numbering, BkVector keys, BkAccumulator *const *sets,
							 int count);

/* Looks up the keys that still wait. Returns whether all keys so far had numbers. */
extern bool bk_numbering_finish(BkNumbering *numbering);

/* Turns numbers back into keys. */
typedef struct BkKeyFinder BkKeyFinder;

/* NULL if the dictionary has lost its primary key. */
extern BkKeyFinder *bk_key_finder_create(Oid dictionary, Snapshot snapshot);
extern void bk_key_finder_end(BkKeyFinder *finder);

/* The key lasts until the next call. */
extern Datum bk_key_of_number(BkKeyFinder *finder, int32 number);

#endif
