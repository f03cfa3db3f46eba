/* How parts keep count() and sum(). These are the `store` functions of their kinds. */
#ifndef BITKIT_MAINTAIN_ROLLUP_NUMBERS_H
#define BITKIT_MAINTAIN_ROLLUP_NUMBERS_H

extern void bk_store_count(const NullableDatum *totals, bool negate, NullableDatum *columns);
extern void bk_store_integer_sum(const NullableDatum *totals, bool negate, NullableDatum *columns);
extern void bk_store_terms(const NullableDatum *totals, bool negate, NullableDatum *columns);

#endif
