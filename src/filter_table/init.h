/* What loading the module does for filter tables. */
#ifndef BITKIT_FILTER_TABLE_INIT_H
#define BITKIT_FILTER_TABLE_INIT_H

extern void bk_filter_table_init(void);

#endif
