/* The aggregates that make a bit-sliced index. */
#ifndef BITKIT_BSI_SQL_AGGREGATES_H
#define BITKIT_BSI_SQL_AGGREGATES_H

extern void bk_bsi_register_builders(void);

#endif
