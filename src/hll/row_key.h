/* Rows as keys. */
#ifndef BITKIT_HLL_ROW_KEY_H
#define BITKIT_HLL_ROW_KEY_H

/* Rows that DISTINCT takes for equal have one hash. It must not be stored. */
extern uint64 bk_hash_row(Datum row);

#endif
